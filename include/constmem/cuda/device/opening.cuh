#pragma once

// The steps by which an entry turns a table's descriptor into the view that a function receives.
// It includes no standard header, because NVRTC compiles it too.

#include <constmem/cuda/device/constant_span.cuh>
#include <constmem/cuda/device/signature.cuh>
#include <constmem/place.hpp>

namespace constmem::detail {

/// The argument at `Position`.
template <class T, int Position>
struct value_argument {
  using passed = T;
};

/// A table, which the user's function receives as a `View`. `AtStart` says that its offset is 0,
/// for which the compiler makes wider loads.
template <class View, int Position, place Where, bool AtStart>
struct table_argument {
  using passed = table_descriptor;
};

/// The tables in `place::parameter`, in as much of `Bytes` as the other parameters leave.
template <unsigned Bytes, unsigned Alignment, class... Others>
struct parameter_block {
  static constexpr unsigned taken =
      ((Alignment - 1) + ... + (sizeof(Others) + alignof(Others) - 1));
  static constexpr unsigned left = taken < max_parameter_bytes ? max_parameter_bytes - taken : 0;
  static constexpr unsigned bytes = (Bytes < left ? Bytes : left) / Alignment * Alignment;

  alignas(Alignment) unit units[bytes == 0 ? 1 : bytes / unit_bytes];
};

template <unsigned Alignment, class... Others>
struct parameter_block<0, Alignment, Others...> {};

template <unsigned Alignment>
__device__ __forceinline__ unit* shared_start() {
  if constexpr (Alignment == unit_bytes) {
    extern __shared__ unit constmem_shared[];
    return constmem_shared;
  } else {
    extern __shared__ __align__(max_alignment) unit constmem_aligned_shared[];
    return constmem_aligned_shared;
  }
}

// Multiplying shows the alignment, and a plain cast keeps it in sight of a record's arrays.
// `__builtin_assume_aligned` would cost the read-only cache.
__device__ __forceinline__ const unit* global_start(const table_descriptor& table) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const unit*>(table.global_units * unit_bytes);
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

template <class View>
struct view_maker {
  template <int... Axes>
  static __device__ __forceinline__ View make(const unit* start, const table_descriptor& table) {
    using traits = view_traits<View>;
    [[maybe_unused]] const auto* data = reinterpret_cast<typename traits::element*>(start);
    if constexpr (is_constant_view<View>) {
      return View{arena_handle{table.offset, table.shape.size}};
    } else if constexpr (traits::kind == view_kind::pointer) {
      return data;
    } else if constexpr (traits::kind == view_kind::span) {
      return View(data, static_cast<unsigned>(table.shape.size));
    } else if constexpr (sizeof...(Axes) < traits::rank) {
      return make<Axes..., sizeof...(Axes)>(start, table);
    } else {
      return View(data, static_cast<typename View::index_type>(table.shape.extents[Axes])...);
    }
  }
};

template <class S>
struct view_maker<const S&> {
  static __device__ __forceinline__ const S& make(const unit* start,
                                                  const table_descriptor& /*table*/) {
    return *reinterpret_cast<const S*>(start);
  }
};

template <class View>
inline constexpr bool is_record_view = false;
template <class S>
inline constexpr bool is_record_view<const S&> = true;

/// A pointer for each argument, so that a pack of them can be `__restrict__`.
template <class Argument>
using start_of = const typename all_valid<Argument>::type*;

}  // namespace constmem::detail
