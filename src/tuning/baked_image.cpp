#include "tuning/baked_image.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "tables/image.hpp"

namespace constmem::detail {

digest with_baked(digest key, place_list places, std::span<const table_values> tables) {
  for (int index = 0; const table_values& each : tables) {
    if (place_of(places, index++) == place::baked) key = key.with(digest_of(each));
  }
  return key;
}

std::string baked_words(const table_values& values) {
  if (values.bytes == 0) return "0u";
  const std::span<const std::byte> bytes = values.host.get()->padded();
  std::vector<std::uint32_t> words(bytes.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return fmt::format("{:#x}u", fmt::join(words, "u,"));
}

}  // namespace constmem::detail
