#include "cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "support/settings.hpp"

namespace constmem::detail {
namespace {

namespace fs = std::filesystem;

// An entry is this line, a checksum of its key and value in hex, and the value.
constexpr std::string_view format_line = "constmem cache 1\n";
constexpr std::string_view extension = ".constmem";
constexpr std::string_view temporary_suffix = "-XXXXXX";
constexpr std::size_t hex_digits = 32;
constexpr std::size_t header_bytes = format_line.size() + hex_digits;
constexpr std::size_t block_bytes = 4096;

struct file_closer {
  void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
};
using open_file = std::unique_ptr<std::FILE, file_closer>;

std::string header(const digest& key, std::string_view value) {
  return std::string{format_line} + key.with(value).hex();
}

// Entries, and the temporary files that killed writers leave.
bool is_own_name(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != hex_digits) return false;
  name.remove_prefix(hex_digits);
  return name == extension || (name.starts_with(extension) && name[extension.size()] == '-' &&
                               name.size() == extension.size() + temporary_suffix.size());
}

void make_private_directory(const fs::path& directory) {
  std::error_code ignored;
  if (fs::create_directories(directory, ignored)) {
    fs::permissions(directory, fs::perms::owner_all, ignored);
  }
}

}  // namespace

disk_cache::disk_cache(fs::path directory, std::size_t cap_bytes)
    : directory_{std::move(directory)}, cap_bytes_{cap_bytes} {}

disk_cache& disk_cache::shared() {
  static disk_cache& once =
      *new disk_cache{settings::get().cache_directory, settings::get().cache_bytes};
  return once;
}

std::optional<std::string> disk_cache::load(const digest& key) const {
  if (directory_.empty() || cap_bytes_ == 0) return std::nullopt;
  const open_file input{std::fopen(path_of(key).c_str(), "rbe")};
  struct stat status{};
  if (!input || fstat(fileno(input.get()), &status) != 0) return std::nullopt;
  // Entries are code that will run, so one that another user could have written is not used.
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return std::nullopt;
  const auto bytes = static_cast<std::size_t>(status.st_size);
  if (bytes < header_bytes || bytes > cap_bytes_) return std::nullopt;

  std::string stored(bytes, '\0');
  if (std::fread(stored.data(), 1, bytes, input.get()) != bytes) return std::nullopt;
  if (!stored.starts_with(header(key, std::string_view{stored}.substr(header_bytes)))) {
    return std::nullopt;
  }
  futimens(fileno(input.get()), nullptr);
  stored.erase(0, header_bytes);
  return stored;
}

void disk_cache::store(const digest& key, std::string_view value) {
  const std::string contents = header(key, value).append(value);
  const std::size_t bytes = round_up(contents.size(), block_bytes);
  if (directory_.empty() || bytes > cap_bytes_) return;
  make_private_directory(directory_);
  make_room(bytes);

  // Readers see the old entry or the new one, never a part. The checksum covers a lost power.
  const fs::path target = path_of(key);
  std::string temporary = target.string().append(temporary_suffix);
  const int output = mkostemp(temporary.data(), O_CLOEXEC);
  if (output < 0) return;
  const bool whole = write(output, contents.data(), contents.size()) == std::ssize(contents);
  if (close(output) != 0 || !whole || rename(temporary.c_str(), target.c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

void disk_cache::erase(const digest& key) const {
  if (!directory_.empty()) unlink(path_of(key).c_str());
}

std::string disk_cache::load_or_build(const digest& key,
                                      const std::function<std::string()>& build) {
  if (std::optional<std::string> stored = load(key)) return std::move(*stored);
  std::string built = build();
  store(key, built);
  return built;
}

std::vector<disk_cache::entry> disk_cache::entries() const {
  std::vector<entry> found;
  std::error_code listing;
  for (fs::directory_iterator next{directory_, listing}; !listing && next != end(next);
       next.increment(listing)) {
    if (!is_own_name(next->path().filename().native())) continue;
    std::error_code no_size;
    std::error_code no_time;
    entry each{next->path(), round_up(next->file_size(no_size), block_bytes),
               next->last_write_time(no_time)};
    if (!no_size && !no_time) found.push_back(std::move(each));
  }
  std::ranges::sort(found, {}, &entry::used);
  return found;
}

fs::path disk_cache::path_of(const digest& key) const {
  return directory_ / key.hex().append(extension);
}

// Listing the folder is slow, so each look frees a share of the cap for the stores that follow.
void disk_cache::make_room(std::size_t bytes) {
  const std::scoped_lock locked{room_lock_};
  if (bytes > room_) {
    room_ = std::max(bytes, cap_bytes_ / 32);
    const std::vector<entry> oldest_first = entries();
    std::size_t total = 0;
    for (const entry& each : oldest_first) total += each.bytes;
    for (const entry& each : oldest_first) {
      if (total + room_ <= cap_bytes_) break;
      unlink(each.path.c_str());
      total -= each.bytes;
    }
  }
  room_ -= bytes;
}

}  // namespace constmem::detail
