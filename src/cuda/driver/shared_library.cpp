#include "cuda/driver/shared_library.hpp"

#include <constmem/error.hpp>

#include <dlfcn.h>

namespace constmem::detail::cuda {

shared_library::shared_library(const std::string& path, const std::string& missing,
                               std::string too_old)
    : path_{path},
      too_old_{std::move(too_old)},
      handle_{dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)} {
  if (handle_ == nullptr) throw error{missing + " (" + dlerror() + ")"};
}

void* shared_library::address_of(const char* name, bool is_needed) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr && is_needed)
    throw error{path_ + " is too old: it lacks " + name + "; " + too_old_};
  return address;
}

}  // namespace constmem::detail::cuda
