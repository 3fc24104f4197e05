#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstring>
#include <type_traits>

namespace constmem::detail {

/// Equal structs could otherwise differ in their padding, and cost a compile each.
template <class T>
void clear_padding([[maybe_unused]] T* value) {
#if __has_builtin(__builtin_clear_padding) && (!defined(__NVCC__) || __CUDACC_VER_MAJOR__ >= 13)
  if constexpr (std::is_class_v<T>) __builtin_clear_padding(value);
#endif
}

/// A copy of a plain value, which stands in for a record. Like any argument, it may hold pointers.
template <class T>
class value_table {
  static_assert(std::is_trivially_copyable_v<T>,
                "constmem: this takes a table, a record or a trivially copyable value");

 public:
  using element_type = T;
  static constexpr table_info info{0};

  explicit value_table(const T& value) : values_{array_layout(1, sizeof(T), alignof(T))} {
    values_.host = image_ref{values_.bytes, values_.alignment};
    clear_padding(static_cast<T*>(std::memcpy(values_.host.data(), &value, sizeof(T))));
  }

  [[nodiscard]] table_values snapshot() const { return values_; }

 private:
  table_values values_;
};

/// What holds a `T&&` as a table: a reference to a named one, or else a copy.
template <class T>
using as_table = std::conditional_t<is_table<T>, T, value_table<plain_type<T>>>;

}  // namespace constmem::detail
