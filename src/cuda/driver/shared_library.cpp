#include "cuda/driver/shared_library.hpp"

#include <constmem/error.hpp>

#include <dlfcn.h>

namespace constmem::detail::cuda {

shared_library::shared_library(const std::string& path, const std::string& missing)
    : path_{path}, handle_{dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)} {
  if (handle_ == nullptr) throw error{missing + " (" + dlerror() + ")"};
}

void* shared_library::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw error{path_ + " is too old: it lacks " + name};
  return address;
}

}  // namespace constmem::detail::cuda
