#pragma once

#include <constmem/detail/table_values.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace constmem::detail {

struct byte_range {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// What a back end keeps about one image, such as its device copies. It dies with the image.
class attachment {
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
class image {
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

  /// Ranges that cover all that differs from `version`; the whole image if that is not known.
  [[nodiscard]] std::vector<byte_range> changes_since(std::uint64_t version) const;

  /// True the first time that it is called on each version.
  bool note_launch() noexcept {
    return !launched_.load(std::memory_order_relaxed) && !launched_.exchange(true);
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
  std::byte* data_;
  std::size_t bytes_;
  std::uint64_t serial_;
  std::uint64_t version_ = 0;
  std::atomic<attachment*> attachments_{nullptr};
  std::unique_ptr<std::vector<byte_range>> recent_changes_;  // One for each of the last versions.
};

/// Up to this size a table is always uploaded whole, and in stream order.
inline constexpr std::size_t small_image_bytes = std::size_t{64} << 10;

}  // namespace constmem::detail
