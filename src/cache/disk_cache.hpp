#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/digest.hpp"

namespace constmem::detail {

/// Compiled kernels and placement choices, in a folder that many processes may share. It is only
/// a cache: a disk that is full, read-only or damaged makes it miss, and never makes it throw.
class CONSTMEM_API disk_cache {
 public:
  struct entry {
    std::filesystem::path path;
    std::size_t bytes;  ///< On disk, in whole blocks.
    std::filesystem::file_time_type used;
  };

  disk_cache(std::filesystem::path directory, std::size_t cap_bytes);

  /// The one that the settings name.
  static disk_cache& shared();

  [[nodiscard]] std::optional<std::string> load(const digest& key) const;
  void store(const digest& key, std::string_view value);
  void erase(const digest& key) const;

  /// The stored value, or else what `build` returns, which is stored.
  std::string load_or_build(const digest& key, const std::function<std::string()>& build);

  /// The library's own files, least recently used first. Other files in the folder are ignored.
  [[nodiscard]] std::vector<entry> entries() const;
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] std::size_t cap_bytes() const { return cap_bytes_; }

 private:
  [[nodiscard]] std::filesystem::path path_of(const digest& key) const;
  void make_room(std::size_t bytes);

  std::filesystem::path directory_;
  std::size_t cap_bytes_;
  std::mutex room_lock_;
  std::size_t room_ = 0;  // What this process may add before it must look at the folder again.
};

}  // namespace constmem::detail
