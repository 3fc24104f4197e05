#pragma once

// The `__global__` function behind `launch<f>`: it opens each table in its place and calls the
// user's function.

#ifdef CONSTMEM_LTO_BUILD
#include <constmem/cuda/device/linked_places.cuh>
#else
#include <constmem/cuda/device/fixed_places.cuh>
#endif

namespace constmem {
namespace detail {

/// What is fixed when one variant of an entry is compiled. The last two are launch bounds.
template <unsigned ParameterBytes, unsigned Alignment, int MaxThreads, int MinBlocks>
struct variant {
#ifdef CONSTMEM_LTO_BUILD
  // The library cuts the block down to each candidate's size.
  static constexpr unsigned parameter_bytes = max_parameter_bytes;
#else
  static constexpr unsigned parameter_bytes = ParameterBytes;
#endif
  static constexpr unsigned alignment = Alignment;
  static constexpr int max_threads = MaxThreads;
  static constexpr int min_blocks = MinBlocks;
};

template <class Function, class Variant, class... Arguments>
struct block_for : parameter_block<Variant::parameter_bytes, Variant::alignment, Function,
                                   start_of<Arguments>..., typename Arguments::passed...> {};

}  // namespace detail

// These two are outside `detail`, so that a profiler shows the user's function early in the name.

/// A device function as a type.
template <auto Function>
struct call {
  template <class... Arguments>
  __device__ __forceinline__ void operator()(Arguments&&... arguments) const {
    Function(static_cast<Arguments&&>(arguments)...);
  }
};

/// Each argument has a pointer beside it, which for a table is its address in global memory. Only a
/// kernel's own parameter can promise the compiler that nothing writes there.
template <class Function, class Variant, class... Arguments>
__global__ void __launch_bounds__(Variant::max_threads, Variant::min_blocks)
    entry(const __grid_constant__ typename Arguments::passed... arguments,
          detail::start_of<Arguments> __restrict__... global, Function function,
          const __grid_constant__ detail::block_for<Function, Variant, Arguments...> block) {
  detail::entry_body<Variant, Arguments...>::run(function, block, arguments..., global...);
}

}  // namespace constmem
