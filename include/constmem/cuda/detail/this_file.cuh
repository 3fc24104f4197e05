#pragma once

// Registers the including file. Everything here is private to that file on purpose.

#include <constmem/cuda/detail/source_file.hpp>

#include <cuda_runtime.h>

#ifdef CONSTMEM_LTO_BEGIN
// constmem_enable_baking defines these.
extern "C" const char CONSTMEM_LTO_BEGIN[];
extern "C" const char CONSTMEM_LTO_END[];
#else
#define CONSTMEM_LTO_BEGIN nullptr
#define CONSTMEM_LTO_END nullptr
#endif

namespace constmem::detail {

static __global__ void anchor() {}

// A failed look-up is an answer, so it must not stay behind as the user's last error.
static cudaError_t consumed(cudaError_t status) {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status;
}

static const file_registration this_file{{
    reinterpret_cast<const void*>(&anchor),
    [] {
      int device = 0;
      const cudaError_t status = cudaGetDevice(&device);
      return consumed(status == cudaSuccess ? cudaSetDevice(device) : status);
    },
    [](cudaFunction_t* function, const void* stub) {
      return consumed(cudaGetFuncBySymbol(function, stub));
    },
    [](void** address, const void* symbol) {
      return consumed(cudaGetSymbolAddress(address, symbol));
    },
    [](cudaError_t status) { return cudaGetErrorString(status); },
    CONSTMEM_LTO_BEGIN,
    CONSTMEM_LTO_END,
}};

}  // namespace constmem::detail
