#pragma once

#include <constmem/cuda/device/arena.cuh>

namespace constmem {

/// An array in constant memory, as a kernel argument. Get one from `launch` or `lease::view`.
template <class T>
class constant_span {
 public:
  using element_type = const T;
  using size_type = decltype(sizeof(0));

  constant_span() = default;
  __host__ __device__ explicit constant_span(detail::arena_handle handle) : handle_{handle} {}

  [[nodiscard]] __host__ __device__ size_type size() const {
    return static_cast<unsigned>(handle_.size);
  }
  [[nodiscard]] __host__ __device__ bool empty() const { return handle_.size == 0; }

#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ < 13
  // The span of those toolkits is made only from a `data` that the host could call too.
#pragma nv_exec_check_disable
  __host__
#endif
  __device__ const T* data() const {
    return detail::open_arena<T>(handle_);
  }
  [[nodiscard]] __device__ const T* begin() const { return data(); }
  [[nodiscard]] __device__ const T* end() const { return data() + size(); }

  __device__ const T& operator[](size_type index) const {
    detail::expect(index < size(), "index out of bounds in a constant_span");
    return data()[index];
  }

 private:
  detail::arena_handle handle_{};
};

/// A record in constant memory, as a kernel argument.
template <class S>
class constant_ref {
 public:
  using element_type = const S;

  constant_ref() = default;
  __host__ __device__ explicit constant_ref(detail::arena_handle handle) : handle_{handle} {}

  __device__ const S* operator->() const { return detail::open_arena<S>(handle_); }
  __device__ const S& operator*() const { return *operator->(); }
  __device__ operator const S&() const { return **this; }

 private:
  detail::arena_handle handle_{};
};

namespace detail {

template <class View>
inline constexpr bool is_constant_view = false;
template <class T>
inline constexpr bool is_constant_view<constant_span<T>> = true;
template <class S>
inline constexpr bool is_constant_view<constant_ref<S>> = true;

}  // namespace detail
}  // namespace constmem
