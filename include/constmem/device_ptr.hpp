#pragma once

#include <constmem/detail/host_device.hpp>

namespace constmem {

/// A pointer that the user vouches for: it points into CUDA device memory, so a table or a record
/// may carry it. It owns nothing.
template <class T>
class device_ptr {
 public:
  using device_copyable = device_ptr;

  device_ptr() = default;
  CONSTMEM_HOST_DEVICE explicit device_ptr(T* pointer) noexcept : pointer_{pointer} {}

  [[nodiscard]] CONSTMEM_HOST_DEVICE T* get() const noexcept { return pointer_; }
  CONSTMEM_HOST_DEVICE explicit operator bool() const noexcept { return pointer_ != nullptr; }

#ifdef __CUDACC__
  __device__ auto& operator*() const { return *pointer_; }
  __device__ T* operator->() const { return pointer_; }
  __device__ auto& operator[](long long index) const { return pointer_[index]; }
#endif

 private:
  T* pointer_ = nullptr;
};

}  // namespace constmem
