#pragma once

#include <constmem/detail/device_copyable.hpp>
#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <cstring>
#include <new>

namespace constmem::detail {

/// While one lives, each `constmem::vector` that its thread copies takes storage from it. A record
/// is copied twice: once with no target, to measure, and once into its image.
class CONSTMEM_API packer {
 public:
  explicit packer(image* target) noexcept;
  packer(const packer&) = delete;
  packer& operator=(const packer&) = delete;
  ~packer();

  [[nodiscard]] static packer* active() noexcept;

  /// Copies `count` objects, and all that they hold, to the end of the image. Null while measuring.
  template <class T>
  T* pack(const T* source, std::size_t count) {
    static_assert(check_device_copyable<T>());
    std::byte* target = take(count * sizeof(T), alignof(T));
    if constexpr (is_flat<T>) {
      if (target != nullptr) std::memcpy(target, source, count * sizeof(T));
    } else if (target != nullptr) {
      std::memset(target, 0, count * sizeof(T));  // Equal values then give equal padding.
      for (std::size_t i = 0; i < count; ++i) ::new (target + i * sizeof(T)) T(source[i]);
    } else {
      const image_ref scratch{sizeof(T), alignof(T)};
      for (std::size_t i = 0; i < count; ++i) ::new (scratch.data()) T(source[i]);
    }
    return reinterpret_cast<T*>(target);
  }

  /// Notes where a vector's header lies in the image, so that its length can be compiled in.
  void note_header(const void* header) noexcept;

  /// The size and alignment of all that was packed.
  [[nodiscard]] table_values layout() const;

  // For records whose type is only known at run time.

  /// Room at the end of the image. Null while measuring.
  std::byte* take(std::size_t bytes, std::size_t alignment);
  /// Makes the bytes at `header` a vector of these elements.
  void write_header(std::byte* header, const std::byte* elements, std::size_t count);

 private:
  image* target_;
  std::size_t used_ = 0;
  std::size_t headers_ = 0;
  std::size_t alignment_ = unit_bytes;
};

}  // namespace constmem::detail
