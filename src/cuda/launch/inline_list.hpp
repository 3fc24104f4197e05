#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace constmem::detail::cuda {

/// Storage for up to `Capacity` objects, of which only those added cost anything.
template <class T, std::size_t Capacity>
class inline_list {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  inline_list() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  T& add(const T& value) { return *std::construct_at(&items_[size_++], value); }
  [[nodiscard]] std::span<T> items() { return {items_, size_}; }

 private:
  union {
    T items_[Capacity];
  };
  std::size_t size_ = 0;
};

}  // namespace constmem::detail::cuda
