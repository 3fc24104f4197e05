#pragma once

#include <constmem/detail/table_values.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace constmem::detail {

/// What a back end keeps about one image, such as its device copies. It dies with the image.
class CONSTMEM_API attachment {
 public:
  explicit attachment(const void* owner) : owner_{owner} {}
  attachment(const attachment&) = delete;
  attachment& operator=(const attachment&) = delete;
  virtual ~attachment() = default;

 private:
  friend class image;
  const void* owner_;
  attachment* next_ = nullptr;
};

/// The bytes of a table or record, zero-padded to whole units. Only a sole owner may change them,
/// and that starts a new version.
class CONSTMEM_API image {
 public:
  image(const image&) = delete;
  image& operator=(const image&) = delete;

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::span<const std::byte> padded() const noexcept {
    return {data_, round_up(bytes_, unit_bytes)};
  }

  [[nodiscard]] bool has_one_owner() const noexcept {
    return references_.load(std::memory_order_acquire) == 1;
  }

  /// Never 0, and never the same for two images.
  [[nodiscard]] std::uint64_t serial() const noexcept { return serial_; }
  [[nodiscard]] std::uint64_t version() const noexcept { return version_; }

  /// Starts a new version. Call it before writing: it may throw.
  void begin_change(byte_range changed);

  /// Ranges that cover all that differs from `version`; none if that is the whole image.
  [[nodiscard]] std::vector<byte_range> changes_since(std::uint64_t version) const;

  /// True the first time that it is called on each version.
  bool note_launch() noexcept {
    return !launched_.load(std::memory_order_relaxed) && !launched_.exchange(true);
  }

  /// With many tables in use, a launch would miss the processor's cache at each link from the image
  /// to its copy. So it notes those addresses, and the next one fetches them all at once.
  void prefetch_next_time(const std::array<const void*, 6>& addresses) noexcept {
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      std::atomic<const void*>& noted = to_prefetch_[index];
      if (noted.load(std::memory_order_relaxed) == addresses[index]) continue;
      noted.store(addresses[index], std::memory_order_relaxed);
    }
  }
  void prefetch() const noexcept {
    constexpr std::size_t cache_line = 64;
    for (const std::atomic<const void*>& each : to_prefetch_) {
      const auto* start = static_cast<const char*>(each.load(std::memory_order_relaxed));
      if (start == nullptr) return;
      __builtin_prefetch(start);
      __builtin_prefetch(start + cache_line);
    }
    __builtin_prefetch(attachments_.load(std::memory_order_relaxed));
  }

  /// The attachment of `owner`, if it has one.
  template <class Attachment>
  Attachment* find_attached(const void* owner) noexcept {
    return static_cast<Attachment*>(find(owner, attachments_.load(std::memory_order_acquire)));
  }

  /// The attachment of `owner`, made from `arguments` on first use. Safe under threads.
  template <class Attachment, class... Arguments>
  Attachment& attached(const void* owner, Arguments&... arguments) {
    attachment* found = find(owner, attachments_.load(std::memory_order_acquire));
    if (found == nullptr) found = attach(std::make_unique<Attachment>(owner, arguments...));
    return static_cast<Attachment&>(*found);
  }

 private:
  friend class image_ref;

  image(std::byte* data, std::size_t bytes);
  ~image();

  static attachment* find(const void* owner, attachment* first) noexcept;
  attachment* attach(std::unique_ptr<attachment> added) noexcept;

  std::atomic<std::uint32_t> references_{1};
  std::atomic<bool> launched_{false};
  std::array<std::atomic<const void*>, 6> to_prefetch_{};
  std::byte* data_;
  std::size_t bytes_;
  std::uint64_t serial_;
  std::uint64_t version_ = 0;
  std::atomic<attachment*> attachments_{nullptr};
  std::unique_ptr<std::vector<byte_range>> recent_changes_;  // One for each of the last versions.
};

/// Up to this size a table is always uploaded whole, and in stream order.
inline constexpr std::size_t small_image_bytes = std::size_t{64} << 10;

/// A host that is this far ahead of the device, in old versions of tables, is made to wait.
inline constexpr std::size_t backlog_bytes = std::size_t{256} << 20;

}  // namespace constmem::detail
