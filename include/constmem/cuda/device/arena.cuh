#pragma once

#include <constmem/cuda/device/arena_bytes.hpp>
#include <constmem/cuda/device/table_descriptor.hpp>

namespace constmem::detail {

/// The alignment is the type's, because nvcc ignores it on a variable template.
template <unsigned Bytes>
struct alignas(max_alignment) arena_storage {
  unit units[Bytes / unit_bytes];
};

}  // namespace constmem::detail

// The library finds each module's arena by its name: this one, or that of `arena` below.
#ifdef __CUDACC_RDC__
extern __constant__ constmem::detail::unit constmem_linked_arena[];
#endif

namespace constmem::detail {

#ifndef __CUDACC_RDC__
// A template, so that it takes no constant memory in files that never read it.
template <class = void>
__constant__ arena_storage<(CONSTMEM_ARENA_BYTES)> arena;
#endif

template <class T>
__device__ __forceinline__ const unit* arena_start() {
#ifdef __CUDACC_RDC__
  return constmem_linked_arena;
#else
  return arena<decltype(void(sizeof(T*)))>.units;
#endif
}

template <class T>
__device__ __forceinline__ const T* open_arena(const arena_handle& handle) {
#ifdef CONSTMEM_CHECKED
  const volatile unsigned long long* word = handle.lease_word;
  expect(word == nullptr || *word == handle.lease_serial, "a view was used after its lease ended");
#endif
  return reinterpret_cast<const T*>(arena_start<T>() + handle.offset);
}

}  // namespace constmem::detail
