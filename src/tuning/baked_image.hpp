#pragma once

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <span>
#include <string>

#include "support/digest.hpp"

namespace constmem::detail {

/// The most that one launch may bake, all tables together.
inline constexpr std::size_t max_baked_bytes = std::size_t{64} << 10;

/// Adds the baked tables' values and shapes to `key`.
digest with_baked(digest key, place_list places, std::span<const table_values> tables);

/// The image as a list of 32-bit words for C source, never empty. Integers keep every bit pattern,
/// in any locale.
std::string baked_words(const table_values& values);

}  // namespace constmem::detail
