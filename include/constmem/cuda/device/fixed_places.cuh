#pragma once

// The body of an entry whose places are fixed when it is compiled.

#include <constmem/cuda/device/opening.cuh>

namespace constmem::detail {

template <class Variant, class Argument>
struct opener;

template <class Variant, class T, int Position>
struct opener<Variant, value_argument<T, Position>> {
  static constexpr bool is_staged = false;

  static __device__ __forceinline__ const void* global(const T& /*value*/, const void* /*passed*/) {
    return nullptr;
  }
  static __device__ __forceinline__ void stage(const T& /*value*/, const void* /*global*/) {}
  template <class Block>
  static __device__ __forceinline__ const T& open(const T& value, const Block& /*block*/,
                                                  const void* /*global*/) {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a kernel parameter.
  }
};

template <class Variant, class View, int Position, place Where, bool AtStart>
struct opener<Variant, table_argument<View, Position, Where, AtStart>> {
  static constexpr bool is_staged = Where == place::shared;

  static __device__ __forceinline__ const void* global(const table_descriptor& table,
                                                       const void* passed) {
    return is_record_view<View> ? global_start(table) : passed;
  }

  static __device__ __forceinline__ void stage([[maybe_unused]] const table_descriptor& table,
                                               [[maybe_unused]] const void* global) {
    if constexpr (is_staged) {
      copy_units(shared_start<Variant::alignment>() + (AtStart ? 0 : table.offset),
                 static_cast<const unit*>(global), table.length);
    }
  }

  template <class Block>
  static __device__ __forceinline__ View open(const table_descriptor& table,
                                              [[maybe_unused]] const Block& block,
                                              const void* global) {
    const auto* start = static_cast<const unit*>(global);
    [[maybe_unused]] const unsigned offset = AtStart ? 0 : table.offset;
    if constexpr (Where == place::constant) start = arena_start<Variant>() + offset;
    if constexpr (Where == place::parameter) start = block.units + offset;
    if constexpr (Where == place::shared) start = shared_start<Variant::alignment>() + offset;
    return view_maker<View>::make(start, table);
  }
};

template <class Variant, class... Arguments>
struct entry_body {
  template <class Function, class Block>
  static __device__ __forceinline__ void run(Function& function, const Block& block,
                                             const typename Arguments::passed&... arguments,
                                             start_of<Arguments>... passed) {
    call(function, block, arguments..., opener<Variant, Arguments>::global(arguments, passed)...);
  }

  template <class Function, class Block>
  static __device__ __forceinline__ void call(Function& function,
                                              [[maybe_unused]] const Block& block,
                                              const typename Arguments::passed&... arguments,
                                              start_of<Arguments> __restrict__... global) {
    (opener<Variant, Arguments>::stage(arguments, global), ...);
    if constexpr ((... || opener<Variant, Arguments>::is_staged)) __syncthreads();
    function(opener<Variant, Arguments>::open(arguments, block, global)...);
  }
};

}  // namespace constmem::detail
