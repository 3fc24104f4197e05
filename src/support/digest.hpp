#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace constmem::detail {

/// A 128-bit hash of a sequence of parts. The parts' order and boundaries count.
struct CONSTMEM_API digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  [[nodiscard]] digest with(std::string_view bytes) const;
  [[nodiscard]] digest with(const digest& part) const;

  template <class Integer>
    requires std::is_integral_v<Integer>
  [[nodiscard]] digest with(Integer value) const {
    return with(digest{static_cast<std::uint64_t>(value), 0});
  }

  [[nodiscard]] std::string hex() const;
  bool operator==(const digest&) const = default;

  struct hash {
    std::size_t operator()(const digest& value) const { return value.low; }
  };
};

/// Of a table's bytes and shape. Each version of an image is read only once.
CONSTMEM_API digest digest_of(const table_values& values);

/// Of a file's size and time.
CONSTMEM_API digest digest_of_file(const char* path);

/// The same for the program or library that holds `address`.
CONSTMEM_API digest digest_of_binary(const void* address);

}  // namespace constmem::detail
