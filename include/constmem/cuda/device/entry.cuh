#pragma once

// The `__global__` function behind `launch<f>` and `jit::program`: it opens each table in its place
// and calls the user's function. It includes no standard header, because NVRTC compiles it too.

#include <constmem/cuda/device/constant_span.cuh>
#include <constmem/cuda/device/table_descriptor.hpp>

#ifdef CONSTMEM_BAKED_BUILD
// Defined in the unit that holds the values.
extern "C" __device__ const void* constmem_baked_table(int table);
#endif

namespace constmem::detail {

/// What is fixed when one variant is compiled. The last two are launch bounds.
template <place_list Places, unsigned ParameterBytes, bool OwnsShared, unsigned Alignment,
          int MaxThreads, int MinBlocks>
struct variant {
  static constexpr place_list places = Places;
  static constexpr unsigned parameter_bytes = ParameterBytes;
  static constexpr bool owns_shared = OwnsShared;
  static constexpr unsigned alignment = Alignment;
  static constexpr int max_threads = MaxThreads;
  static constexpr int min_blocks = MinBlocks;
};

/// The launch's table number `Index`, which the user's function receives as a `View`.
template <class View, int Index>
struct table_argument {
  table_descriptor wire;
};

/// The tables in `place::parameter`, in as much of `Bytes` as the other arguments leave.
template <unsigned Bytes, unsigned Alignment, class... Others>
struct parameter_block {
  // The parameters start on a unit, so a larger alignment may cost padding before the block.
  static constexpr unsigned taken =
      ((Alignment - unit_bytes) + ... + (sizeof(Others) + alignof(Others) - 1));
  static constexpr unsigned left = taken < max_parameter_bytes ? max_parameter_bytes - taken : 0;
  static constexpr unsigned bytes = (Bytes < left ? Bytes : left) / Alignment * Alignment;

  alignas(Alignment) unit units[bytes == 0 ? 1 : bytes / unit_bytes];
};

template <unsigned Alignment, class... Others>
struct parameter_block<0, Alignment, Others...> {};

/// The first table in a place is at offset 0, and the compiler makes wider loads if it knows.
template <class Variant, int Index>
__device__ __forceinline__ unsigned offset_of(const table_descriptor& wire) {
  constexpr bool is_at_start = [] {
    const place where = place_of(Variant::places, Index);
    for (int earlier = 0; earlier < Index; ++earlier) {
      if (place_of(Variant::places, earlier) == where) return false;
    }
    return where == place::parameter || Variant::owns_shared;
  }();
  return is_at_start ? 0 : wire.offset;
}

template <class Variant>
__device__ __forceinline__ unit* shared_start() {
  if constexpr (Variant::alignment == unit_bytes) {
    extern __shared__ unit constmem_shared[];
    return constmem_shared;
  } else {
    extern __shared__ __align__(max_alignment) unit constmem_aligned_shared[];
    return constmem_aligned_shared;
  }
}

template <class Other>
__device__ __forceinline__ const unit* global_start(const Other& /*argument*/) {
  return nullptr;
}

// Multiplying shows the alignment, and a plain cast keeps it in sight of a record's arrays.
// `__builtin_assume_aligned` would cost the read-only cache.
template <class View, int Index>
__device__ __forceinline__ const unit* global_start(const table_argument<View, Index>& table) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const unit*>(table.wire.global_units * unit_bytes);
}

/// This thread's share of a copy by the whole block. `cp.async` would cost the user's pointers the
/// read-only cache, so plain loads go in batches, each of which waits for memory once.
__device__ __forceinline__ void copy_units(unit* target, const unit* source, unsigned length) {
  constexpr unsigned batch = 4;
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned own = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  unsigned done = 0;
  // Unrolling these loops would divide by `threads`, which costs more than a small table's copy.
#pragma unroll 1
  for (; done + batch * threads <= length; done += batch * threads) {
    unit held[batch];
    for (unsigned step = 0; step < batch; ++step) held[step] = source[done + own + step * threads];
    for (unsigned step = 0; step < batch; ++step) target[done + own + step * threads] = held[step];
  }
#pragma unroll 1
  for (unsigned index = done + own; index < length; index += threads) target[index] = source[index];
}

/// Copies a table to shared memory if that is its place, and says whether it was.
template <class Variant, class Other>
__device__ __forceinline__ bool stage(const unit* /*global*/, const Other& /*argument*/) {
  return false;
}

template <class Variant, class View, int Index>
__device__ __forceinline__ bool stage(const unit* global,
                                      const table_argument<View, Index>& table) {
  if constexpr (place_of(Variant::places, Index) == place::shared) {
    copy_units(shared_start<Variant>() + offset_of<Variant, Index>(table.wire), global,
               table.wire.length);
  }
  return place_of(Variant::places, Index) == place::shared;
}

template <class View>
struct view_maker {  // A span or an mdspan, known by its members so that neither is included.
  template <class Shape, int... Axes>
  static __device__ __forceinline__ View make(const void* start, const Shape& shape) {
    const auto* data = static_cast<typename View::element_type*>(start);
    if constexpr (!requires { View::rank(); }) {
      return View(data, static_cast<unsigned>(shape.size));
    } else if constexpr (sizeof...(Axes) < View::rank()) {
      return make<Shape, Axes..., sizeof...(Axes)>(start, shape);
    } else {
      return View(data, static_cast<typename View::index_type>(shape.extents[Axes])...);
    }
  }
};

template <class S>
struct view_maker<const S&> {
  template <class Shape>
  static __device__ __forceinline__ const S& make(const void* start, const Shape& /*shape*/) {
    return *static_cast<const S*>(start);
  }
};

template <class T>
struct view_maker<const T*> {
  template <class Shape>
  static __device__ __forceinline__ const T* make(const void* start, const Shape& /*shape*/) {
    return static_cast<const T*>(start);
  }
};

struct baked_table {
  const void* data;
  int extents[max_rank];
  int size;
};

template <int Index>
__device__ __forceinline__ const baked_table& find_baked() {
#ifdef CONSTMEM_BAKED_BUILD
  return *static_cast<const baked_table*>(constmem_baked_table(Index));
#else
  __trap();  // This copy only lends its name and its parameters to the baked one.
  __builtin_unreachable();
#endif
}

template <class Variant, class Block, class Other>
__device__ __forceinline__ const Other& open(const Block& /*block*/, const unit* /*global*/,
                                             const Other& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a kernel parameter.
}

template <class Variant, class Block, class View, int Index>
__device__ __forceinline__ View open([[maybe_unused]] const Block& block,
                                     [[maybe_unused]] const unit* global,
                                     const table_argument<View, Index>& table) {
  constexpr place where = place_of(Variant::places, Index);
  [[maybe_unused]] const table_descriptor& wire = table.wire;
  if constexpr (is_constant_view<View>) {
    static_assert(where == place::constant,
                  "constmem: a constant_span or constant_ref needs placed<place::constant>; take a "
                  "cuda::std::span or a const reference to allow other places");
    return View{arena_handle{wire.offset, wire.size}};
  } else {
    if constexpr (where == place::constant) {
      return view_maker<View>::make(arena_start<Variant>() + wire.offset, wire);
    } else if constexpr (where == place::parameter) {
      return view_maker<View>::make(block.units + offset_of<Variant, Index>(wire), wire);
    } else if constexpr (where == place::shared) {
      return view_maker<View>::make(shared_start<Variant>() + offset_of<Variant, Index>(wire),
                                    wire);
    } else if constexpr (where == place::global) {
      return view_maker<View>::make(global, wire);
    } else {
      return view_maker<View>::make(find_baked<Index>().data, find_baked<Index>());
    }
  }
}

template <class>
struct unit_for {
  using type = unit;
};

// Only a parameter can be `__restrict__`, which lets tables be read through the read-only cache.
template <class Variant, class Block, class Function, class... Arguments>
__device__ __forceinline__ void run(
    const Block& block, Function& function, const Arguments&... arguments,
    const typename unit_for<Arguments>::type* __restrict__... global) {
  if ((0 + ... + static_cast<int>(stage<Variant>(global, arguments))) > 0) __syncthreads();
  function(open<Variant>(block, global, arguments)...);
}

template <class Variant, class... Others>
using block_for = parameter_block<Variant::parameter_bytes, Variant::alignment, Others...>;

template <class Variant, class Function, class... Arguments>
__global__ void __launch_bounds__(Variant::max_threads, Variant::min_blocks)
    entry(const __grid_constant__ block_for<Variant, Function, Arguments...> block,
          Function function, const __grid_constant__ Arguments... arguments) {
  run<Variant, block_for<Variant, Function, Arguments...>, Function, Arguments...>(
      block, function, arguments..., global_start(arguments)...);
}

/// A device function as a type.
template <auto Function>
struct call {
  template <class... Arguments>
  __device__ __forceinline__ void operator()(Arguments&&... arguments) const {
    Function(static_cast<Arguments&&>(arguments)...);
  }
};

}  // namespace constmem::detail
