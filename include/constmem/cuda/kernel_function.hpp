#pragma once

#include <driver_types.h>

namespace constmem {

/// What `prepare` returns: the function that the launch would run. It converts to what
/// `cudaFuncGetAttributes` and its kin take, and to a `CUfunction` for the driver's calls.
struct kernel_function {
  operator const void*() const { return for_runtime; }
  operator cudaFunction_t() const { return for_driver; }

  const void* for_runtime = nullptr;  ///< A host stub, or a `cudaKernel_t`.
  cudaFunction_t for_driver = nullptr;
};

}  // namespace constmem
