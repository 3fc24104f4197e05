#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/digest.hpp"

namespace constmem::detail {

/// Throws if the file cannot be read.
CONSTMEM_API std::string read_file(const std::filesystem::path& path);

/// Without a byte order mark, which compilers accept only at the start, and with line endings that
/// NVRTC knows. Throws if it is not UTF-8.
CONSTMEM_API std::string plain_source(std::string_view source);

/// The text as a C string literal.
CONSTMEM_API std::string as_literal(std::string_view text);

/// Adds to `key` the source and every file that it might include from `directories`, directly or
/// not. None if some include is named by a macro, so that no key can be trusted on disk. `name` is
/// what the compiler calls the source.
CONSTMEM_API std::optional<digest> with_source(digest key, std::string_view source,
                                               std::span<const std::filesystem::path> directories,
                                               const std::filesystem::path& name = {});

}  // namespace constmem::detail
