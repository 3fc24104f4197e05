#pragma once

// What including constmem does for a `.cu` file, with a stand-in for its CUDA runtime. Kernels and
// symbols are their own device addresses.

#include <constmem/cuda/detail/global_variable.hpp>
#include <constmem/cuda/detail/source_file.hpp>

#include <dlfcn.h>

#include "stand_in/driver.hpp"

namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each file has its own.

/// The real runtime calls the dynamic loader too, now and then.
cudaError_t after_the_loader() {
  dlclose(dlopen(nullptr, RTLD_NOW));
  return cudaSuccess;
}

const stand_in::kernel anchor{"anchor", nullptr};

const constmem::detail::file_registration this_file{
    {&anchor, after_the_loader,
     [](cudaFunction_t* function, const void* stub) {
       *function = static_cast<cudaFunction_t>(const_cast<void*>(stub));
       return after_the_loader();
     },
     [](void** address, const void* symbol) {
       *address = const_cast<void*>(symbol);
       return after_the_loader();
     },
     [](cudaError_t) { return "a stand-in's error"; }, false, nullptr, nullptr, 0, ""}};

constmem::detail::global_location numbers{};
const constmem::detail::global_registration numbers_registration{"numbers", &numbers};

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
