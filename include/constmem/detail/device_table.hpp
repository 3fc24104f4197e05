#pragma once

#include <constmem/detail/device_copyable.hpp>
#include <constmem/detail/table_values.hpp>
#include <constmem/error.hpp>

#include <cstddef>

namespace constmem::detail {

/// What `from_device` returns. It owns nothing.
template <class T, origin Source>
class device_table {
  static_assert(check_device_copyable<T>());

 public:
  using element_type = T;
  static constexpr table_info info{1, Source};

  /// `memory` is a device pointer, or a `cl_mem`.
  device_table(const void* memory, std::size_t count)
      : values_{array_layout(count, sizeof(T), alignof(T))} {
    if (memory == nullptr && count > 0) throw error{"from_device was given no memory"};
    values_.device = memory;
  }

  [[nodiscard]] std::size_t size() const { return values_.bytes / sizeof(T); }
  [[nodiscard]] table_values snapshot() const { return values_; }

 private:
  table_values values_;
};

}  // namespace constmem::detail
