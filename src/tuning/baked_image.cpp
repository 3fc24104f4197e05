#include "tuning/baked_image.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace constmem::detail {

std::string baked_words(std::span<const std::byte> bytes) {
  if (bytes.empty()) return "0u";
  std::vector<std::uint32_t> words(round_up(bytes.size(), unit_bytes) / sizeof(std::uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return fmt::format("{:#x}u", fmt::join(words, "u,"));
}

std::string baked_words(const table_values& values) {
  return baked_words({values.host.data(), values.bytes});
}

}  // namespace constmem::detail
