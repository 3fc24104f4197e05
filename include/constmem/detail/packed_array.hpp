#pragma once

#include <constmem/detail/host_device.hpp>

#ifdef __CUDACC__
// Never defined, so that the device compiler stops with this name.
extern "C" __device__ void
constmem_vector_cannot_be_copied_in_device_code_so_take_it_and_its_struct_by_const_reference();
#endif

namespace constmem::detail {

/// The reading half of `constmem::vector`: elements found by their distance from this header, so
/// that the same bytes are right in every memory space.
template <class T>
class alignas(unit_bytes) packed_array {
 public:
  using value_type = T;
  using size_type = decltype(sizeof(0));
  using const_iterator = const T*;

  packed_array() = default;
  CONSTMEM_HOST_DEVICE packed_array(const packed_array& /*unused*/) noexcept {
#ifdef __CUDA_ARCH__
    constmem_vector_cannot_be_copied_in_device_code_so_take_it_and_its_struct_by_const_reference();
#endif
  }
  packed_array& operator=(const packed_array&) = delete;

  [[nodiscard]] CONSTMEM_HOST_DEVICE const T* data() const noexcept {
#ifdef __CUDA_ARCH__
    return reinterpret_cast<const T*>(reinterpret_cast<const unit*>(this) + distance_);
#else
    // Through an integer, because on the host the elements may be another allocation.
    return reinterpret_cast<const T*>(  // NOLINT(performance-no-int-to-ptr)
        reinterpret_cast<size_type>(this) + static_cast<size_type>(distance_) * unit_bytes);
#endif
  }

  [[nodiscard]] CONSTMEM_HOST_DEVICE size_type size() const noexcept { return size_; }
  [[nodiscard]] CONSTMEM_HOST_DEVICE bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const T* begin() const noexcept { return data(); }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const T* end() const noexcept { return data() + size_; }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const T& front() const { return (*this)[0]; }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const T& back() const { return (*this)[size_ - 1]; }

  CONSTMEM_HOST_DEVICE const T& operator[](size_type index) const {
    expect(index < size_, "index out of bounds in a constmem::vector");
    return data()[index];
  }

 protected:
#ifndef __CUDACC_RTC__
  void point_at(const T* elements) noexcept {
    const auto bytes = static_cast<long long>(reinterpret_cast<size_type>(elements) -
                                              reinterpret_cast<size_type>(this));
    distance_ = elements == nullptr ? 0 : bytes / static_cast<long long>(unit_bytes);
  }
#endif

  long long distance_ = 0;  // In units.
  unsigned size_ = 0;
  unsigned capacity_ = 0;  // 0 inside an image, where the elements are not this array's to free.
};

}  // namespace constmem::detail
