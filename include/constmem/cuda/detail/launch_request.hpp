#pragma once

// Where the templates hand a CUDA launch to the library.

#include <constmem/cuda/bind.hpp>
#include <constmem/cuda/config.hpp>
#include <constmem/cuda/device/signature.cuh>
#include <constmem/detail/launch_description.hpp>

#include <cstddef>
#include <type_traits>

namespace constmem::detail {

/// A kernel that nvcc compiled.
struct compiled_kernel {
  const void* const* stubs;  ///< The user's own kernel, or one for each variant of `plan_entry`.
  const view_layout*
      views;  ///< How each parameter would receive a table. One array for each list of types.
  bool is_entry;
};

CONSTMEM_API void launch_compiled(const compiled_kernel& kernel, const launch_config& config,
                                  const launch_description& launch);

template <class Argument>
inline constexpr bool is_bound = std::is_same_v<plain_type<Argument>, bound_symbol>;

template <class Table>
constexpr bool is_for_cuda() {
  static_assert(info_of<Table>.source != origin::opencl,
                "constmem: an OpenCL buffer cannot be a table of a CUDA launch");
  return true;
}

}  // namespace constmem::detail
