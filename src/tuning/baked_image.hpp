#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace constmem::detail {

/// The most that one launch may bake, all tables together.
inline constexpr std::size_t max_baked_bytes = std::size_t{64} << 10;

/// Bytes as a list of 32-bit words for C source, never empty. Integers keep every bit pattern,
/// in any locale.
CONSTMEM_API std::string baked_words(std::span<const std::byte> bytes);
CONSTMEM_API std::string baked_words(const table_values& values);

}  // namespace constmem::detail
