#pragma once

// Stands in for <cuda/std/span> in run-time source that includes nothing else, since NVRTC needs
// most of a second for that header. Source that wants more than this gets the real one.

#ifdef __CUDACC_RTC__

namespace cuda {
namespace std {

using size_t = decltype(sizeof(0));
constexpr size_t dynamic_extent = ~size_t{0};

template <class T, size_t Extent>
struct span_members {
  __device__ constexpr span_members(T* first, size_t /*count*/) : first_{first} {}
  __device__ constexpr size_t size() const noexcept { return Extent; }
  T* first_;
};

template <class T>
struct span_members<T, dynamic_extent> {
  __device__ constexpr span_members(T* first, size_t count) : first_{first}, count_{count} {}
  __device__ constexpr size_t size() const noexcept { return count_; }
  T* first_;
  size_t count_;
};

template <class T, size_t Extent = dynamic_extent>
class span : span_members<T, Extent> {
  using members = span_members<T, Extent>;

 public:
  using element_type = T;
  using size_type = size_t;
  static constexpr size_t extent = Extent;

  __device__ constexpr span(T* first, size_t count) : members{first, count} {}

  using members::size;
  __device__ constexpr size_t size_bytes() const noexcept { return size() * sizeof(T); }
  __device__ constexpr bool empty() const noexcept { return size() == 0; }
  __device__ constexpr T* data() const noexcept { return this->first_; }
  __device__ constexpr T* begin() const noexcept { return data(); }
  __device__ constexpr T* end() const noexcept { return data() + size(); }
  __device__ constexpr T& operator[](size_t index) const { return data()[index]; }
  __device__ constexpr T& front() const { return *data(); }
  __device__ constexpr T& back() const { return data()[size() - 1]; }

  __device__ constexpr span<T> first(size_t count) const { return {data(), count}; }
  __device__ constexpr span<T> last(size_t count) const { return {end() - count, count}; }
  __device__ constexpr span<T> subspan(size_t offset, size_t count = dynamic_extent) const {
    return {data() + offset, count == dynamic_extent ? size() - offset : count};
  }
};

}  // namespace std
}  // namespace cuda

#endif
