#pragma once

// Where the templates hand a CUDA launch to the library.

#include <constmem/cuda/bind.hpp>
#include <constmem/cuda/config.hpp>
#include <constmem/cuda/device/signature.cuh>
#include <constmem/cuda/kernel_function.hpp>
#include <constmem/detail/launch_description.hpp>

#include <cstddef>
#include <type_traits>

namespace constmem::detail {

/// A kernel that nvcc compiled.
struct compiled_kernel {
  const void* const* stubs;    ///< The user's own kernel, or one for each variant of `plan_entry`.
  const view_layout* views;    ///< How each parameter would receive a table.
  const argument_type* types;  ///< Its address tells lists of arguments apart.
  bool is_entry;
};

CONSTMEM_API kernel_function launch_compiled(const compiled_kernel& kernel,
                                             const launch_config& config,
                                             const launch_description& launch);

template <class... Arguments>
constexpr std::size_t count_symbols() {
  constexpr std::size_t count = (std::size_t{0} + ... + std::size_t{is_bound<Arguments>});
  static_assert(count <= max_tables, "constmem: a launch binds 16 symbols at most");
  return count;
}

template <class List, class Argument>
void add_if_bound([[maybe_unused]] List& list, [[maybe_unused]] const Argument& argument) {
  if constexpr (is_bound<Argument>) argument.add_to(list);
}

template <class Table>
constexpr bool is_for_cuda() {
  static_assert(info_of<Table>.source != origin::opencl,
                "constmem: an OpenCL buffer cannot be a table of a CUDA launch");
  return true;
}

}  // namespace constmem::detail
