#pragma once

// The body of an entry in LTO code. It asks these hooks where each table lies and what is known.
// For each candidate the library writes their definitions and links them in, and they fold away.

#include <constmem/cuda/device/opening.cuh>

extern "C" {
/// Tells the compiler the block size.
__device__ void constmem_begin();
/// `passed`, or the constant that it is known to equal. `field` is a `descriptor_field` of a table.
__device__ unsigned long long constmem_number(int argument, int field, unsigned long long passed);
/// A struct: `passed`, a constant, or `copy` with its known words written again as constants.
__device__ const void* constmem_struct(int argument, const void* passed, void* copy);
__device__ bool constmem_is_staged(int argument);
/// Picks the table's place, and tells the compiler what is known to lie there.
__device__ const void* constmem_table(int argument, const void* constant, const void* parameter,
                                      const void* shared, const void* global, void* copy);
}

namespace constmem::detail {

template <class T>
__device__ __forceinline__ T known_or(int argument, descriptor_field field, T passed,
                                      int axis = 0) {
  unsigned long long bits = 0;
  memcpy(&bits, &passed, sizeof passed);
  bits = constmem_number(argument, static_cast<int>(field) + axis, bits);
  memcpy(&passed, &bits, sizeof passed);
  return passed;
}

/// Room for a copy of an argument. It is an object of its own, so that handing it to a hook keeps
/// nothing else in memory.
template <unsigned Bytes, unsigned Alignment>
struct scratch {
  __device__ __forceinline__ scratch() {}  // NOLINT(modernize-use-equals-default): no zeros.
  alignas(Alignment) unsigned char bytes[Bytes];
};

template <class Variant, class Argument>
struct opener;

template <class Variant, class T, int Position>
struct opener<Variant, value_argument<T, Position>> {
  static constexpr type_kind kind = kind_of<T>::value;
  using room = scratch<sizeof(T) <= max_copied_value_bytes ? sizeof(T) : 1, alignof(T)>;

  __device__ __forceinline__ opener(const T& passed, room&& copy) : value{&passed} {
    if constexpr (kind == type_kind::other) {
      if constexpr (sizeof(T) <= sizeof copy) memcpy(copy.bytes, &passed, sizeof(T));
      value = static_cast<const T*>(constmem_struct(Position, &passed, copy.bytes));
    } else if constexpr (kind != type_kind::pointer) {  // A constant address would hide its space.
      *reinterpret_cast<T*>(copy.bytes) = known_or(Position, {}, passed);
      value = reinterpret_cast<const T*>(copy.bytes);
    }
  }

  __device__ __forceinline__ bool stage() const { return false; }
  __device__ __forceinline__ const void* start(const unit* /*block*/,
                                               const void* /*global*/) const {
    return nullptr;
  }
  __device__ __forceinline__ const T& open(const void* /*start*/) const { return *value; }

  const T* value;
};

template <class Variant, class View, int Position, place Where, bool AtStart>
struct opener<Variant, table_argument<View, Position, Where, AtStart>> {
  using room = scratch<is_record_view<View> ? max_copied_record_bytes : 1, Variant::alignment>;

  __device__ __forceinline__ opener(const table_descriptor& passed, room&& spare)
      : copy{spare.bytes} {
    table.global_units = passed.global_units;
    table.offset = known_or(Position, descriptor_field::offset, passed.offset);
    table.length = known_or(Position, descriptor_field::length, passed.length);
    table.shape.size = known_or(Position, descriptor_field::size, passed.shape.size);
    copy_extents(passed.shape);
  }

  // A loop would be unrolled only together with the user's, which is too late for those.
  template <int Axis = 0>
  __device__ __forceinline__ void copy_extents(const shape& passed) {
    table.shape.extents[Axis] =
        known_or(Position, descriptor_field::first_extent, passed.extents[Axis], Axis);
    if constexpr (Axis + 1 < max_rank) copy_extents<Axis + 1>(passed);
  }

  __device__ __forceinline__ bool stage() const {
    if (!constmem_is_staged(Position)) return false;
    copy_units(shared_start<Variant::alignment>() + table.offset, global_start(table),
               table.length);
    return true;
  }

  __device__ __forceinline__ const void* start(const unit* block, const void* global) const {
    return constmem_table(Position, arena_start<Variant>() + table.offset, block + table.offset,
                          shared_start<Variant::alignment>() + table.offset, global, copy);
  }

  __device__ __forceinline__ View open(const void* start) const {
    return view_maker<View>::make(static_cast<const unit*>(start), table);
  }

  table_descriptor table;
  void* copy;
};

template <class Variant, class... Arguments>
struct entry_body {
  template <class Function, class Block>
  static __device__ __forceinline__ void run(Function& function, const Block& block,
                                             const typename Arguments::passed&... arguments,
                                             start_of<Arguments>... global) {
    constmem_begin();
    if constexpr (!__is_empty(Function))
      constmem_struct(sizeof...(Arguments), &function, &function);
    stage(function, block.units, global...,
          opener<Variant, Arguments>{arguments, typename opener<Variant, Arguments>::room{}}...);
  }

  template <class Function>
  static __device__ __forceinline__ void stage(Function& function,
                                               [[maybe_unused]] const unit* block,
                                               start_of<Arguments>... global,
                                               const opener<Variant, Arguments>&... each) {
    if ((0 + ... + static_cast<int>(each.stage())) > 0) __syncthreads();
    call(function, each..., each.start(block, global)...);
  }

  template <class Function>
  static __device__ __forceinline__ void call(Function& function,
                                              const opener<Variant, Arguments>&... each,
                                              start_of<Arguments> __restrict__... start) {
    function(each.open(start)...);
  }
};

}  // namespace constmem::detail
