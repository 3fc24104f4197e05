#include "support/digest.hpp"

#include <constmem/detail/word_lock.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <mutex>
#include <optional>

#include "tables/image.hpp"

namespace constmem::detail {
namespace {

digest hash_bytes(const void* data, std::size_t bytes) {
  const XXH128_hash_t hash = XXH3_128bits(data, bytes);
  return {hash.low64, hash.high64};
}

class remembered_digest final : public attachment {
 public:
  using attachment::attachment;

  digest get(const image& values) {
    const std::scoped_lock locked{lock_};
    if (version_ != values.version()) {
      digest_ = hash_bytes(values.padded().data(), values.padded().size());
      version_ = values.version();
    }
    return digest_;
  }

 private:
  word_lock lock_;
  std::optional<std::uint64_t> version_;
  digest digest_;
};

}  // namespace

digest digest::with(std::string_view bytes) const {
  return with(hash_bytes(bytes.data(), bytes.size()));
}

digest digest::with(const digest& part) const {
  const std::array words{low, high, part.low, part.high};
  return hash_bytes(words.data(), sizeof words);
}

std::string digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

digest digest_of(const table_values& values) {
  static const char owner = 0;
  const digest of_shape = hash_bytes(&values.shape, sizeof values.shape).with(values.alignment);
  image* bytes = values.host.get();
  if (bytes == nullptr) return of_shape;
  return of_shape.with(bytes->attached<remembered_digest>(&owner).get(*bytes));
}

digest digest_of_file(const char* path) {
  struct stat file{};
  stat(path, &file);
  return digest{}.with(file.st_size).with(file.st_mtim.tv_sec).with(file.st_mtim.tv_nsec);
}

digest digest_of_binary(const void* address) {
  Dl_info info{};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) return {};
  const char* name = static_cast<const link_map*>(map)->l_name;
  return digest_of_file(*name == '\0' ? "/proc/self/exe" : name);
}

}  // namespace constmem::detail
