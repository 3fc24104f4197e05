#pragma once

// Registers the including file. Everything here is private to that file on purpose.

#include <constmem/cuda/detail/source_file.hpp>

#include <cuda_runtime.h>

#ifdef CONSTMEM_LTO_BEGIN
// constmem_enable_baking defines these.
extern "C" const char CONSTMEM_LTO_BEGIN[];
extern "C" const char CONSTMEM_LTO_END[];
#endif

namespace constmem::detail {

// nvcc names an unnamed namespace after this compilation, as it does the file's private variables.
namespace {
__global__ void anchor() {}
}  // namespace

#if defined(CONSTMEM_LTO_BEGIN) || defined(CONSTMEM_LTO_BUILD)
constexpr bool has_lto_code = true;
#else
constexpr bool has_lto_code = false;
#endif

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
#ifdef __CUDACC_RDC__
    true,
#else
    false,
#endif
#ifdef CONSTMEM_LTO_BEGIN
    CONSTMEM_LTO_BEGIN,
    CONSTMEM_LTO_END,
#else
    nullptr,
    nullptr,
#endif
    CUDART_VERSION,
#ifdef CONSTMEM_NVCC_ROOT
    CONSTMEM_NVCC_ROOT,
#else
    "",
#endif
}};

}  // namespace constmem::detail
