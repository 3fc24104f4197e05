#pragma once

#include <constmem/detail/export.hpp>

#include <driver_types.h>

#include <cstddef>

namespace constmem::detail {

/// How the library reaches one `.cu` file. The library links no CUDA runtime, because a plugin may
/// have its own, and only that one knows the plugin's kernels.
struct source_file {
  const void* anchor;  ///< An empty kernel, which leads to the file's module and names the file.
  cudaError_t (*use_device)();
  cudaError_t (*find_function)(cudaFunction_t* function, const void* stub);
  cudaError_t (*find_symbol)(void** address, const void* symbol);
  const char* (*describe)(cudaError_t status);
  bool is_relocatable;    ///< Built with -rdc.
  const char* lto_begin;  ///< The file's LTO object, if baking is enabled for it.
  const char* lto_end;
  int toolkit_version;       ///< Of the nvcc that compiled it, as `CUDART_VERSION`.
  const char* toolkit_root;  ///< Empty if the build did not say.
};

/// Makes a file known to the library for as long as it is loaded.
class CONSTMEM_API file_registration {
 public:
  explicit file_registration(const source_file& file) noexcept;
  file_registration(const file_registration&) = delete;
  file_registration& operator=(const file_registration&) = delete;
  ~file_registration();

 private:
  source_file file_;
};

}  // namespace constmem::detail
