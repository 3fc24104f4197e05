#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace constmem::detail {

/// An array whose size is known at run time, and which allocates only past `Inline` elements.
template <class T, std::size_t Inline>
class inline_list {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  /// The elements are not set.
  explicit inline_list(std::size_t capacity = Inline)
      : large_{capacity > Inline ? std::make_unique<T[]>(capacity) : nullptr} {}
  inline_list(const inline_list&) = delete;
  inline_list& operator=(const inline_list&) = delete;

  T& add(const T& value) { return *std::construct_at(data() + size_++, value); }
  [[nodiscard]] T* data() { return large_ ? large_.get() : small_; }
  [[nodiscard]] std::span<T> items() { return {data(), size_}; }

 private:
  union {
    T small_[Inline];
  };
  std::unique_ptr<T[]> large_;
  std::size_t size_ = 0;
};

}  // namespace constmem::detail
