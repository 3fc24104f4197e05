#pragma once

#include <constmem/detail/export.hpp>
#include <constmem/place.hpp>

#include <cstddef>
#include <filesystem>
#include <optional>

namespace constmem::detail {

/// What the environment asks for.
struct CONSTMEM_API settings {
  bool log = false;                       ///< CONSTMEM_LOG
  std::optional<place> pinned_place;      ///< CONSTMEM_PLACE
  std::filesystem::path cache_directory;  ///< CONSTMEM_CACHE_DIR; empty if there is no home either
  std::size_t cache_bytes = 256 << 20;    ///< CONSTMEM_CACHE_BYTES
  std::size_t loaded_modules = 256;       ///< CONSTMEM_LOADED_MODULES

  /// Throws if a variable has a value that means nothing.
  static settings from_environment();
  /// Read once for the process.
  static const settings& get();
};

}  // namespace constmem::detail
