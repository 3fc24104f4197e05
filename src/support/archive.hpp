#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace constmem::detail {

/// Writes values as bytes, or reads them back, so that one function lists a type's members for
/// both. The bytes are only for this build of the library, and the cache's checksum vouches for
/// them.
class archive {
 public:
  /// Writes.
  archive() = default;
  /// Reads.
  explicit archive(std::string_view stored) : unread_{stored}, is_reading_{true} {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  std::string written;

 private:
  template <class T>
  void transfer(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      transfer(size);
      value.resize(size);
      if constexpr (std::is_same_v<T, std::string>) {
        copy(value.data(), size);
      } else {
        for (auto& each : value) transfer(each);
      }
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      copy(&value, sizeof value);
    }
  }

  void copy(void* data, std::size_t bytes) {
    if (is_reading_) {
      unread_.remove_prefix(unread_.copy(static_cast<char*>(data), bytes));
    } else {
      written.append(static_cast<const char*>(data), bytes);
    }
  }

  std::string_view unread_;
  bool is_reading_ = false;
};

template <class T>
std::string to_bytes(T value) {
  archive out;
  out(value);
  return std::move(out.written);
}

template <class T>
T from_bytes(std::string_view stored) {
  T value{};
  archive{stored}(value);
  return value;
}

}  // namespace constmem::detail
