#include "tables/image.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace constmem::detail {
namespace {

// A copy that is further behind than this is uploaded whole.
constexpr std::size_t remembered_changes = 256;

std::atomic<std::uint64_t> images_made{0};

}  // namespace

image_ref::image_ref(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return;
  alignment = std::max<std::size_t>(alignment, unit_bytes);
  const std::size_t padded = round_up(bytes, unit_bytes);
  std::size_t space = padded + alignment - 1;
  void* block = ::operator new(sizeof(image) + space, std::nothrow);
  if (block == nullptr) {
    throw error{fmt::format("out of host memory for a table of {} bytes", bytes)};
  }
  void* values = static_cast<std::byte*>(block) + sizeof(image);
  auto* first = static_cast<std::byte*>(std::align(alignment, padded, values, space));
  std::memset(first + bytes, 0, padded - bytes);
  image_ = ::new (block) image{first, bytes};
}

image_ref::image_ref(const image_ref& other) noexcept : image_{other.image_} {
  if (image_ != nullptr) image_->references_.fetch_add(1, std::memory_order_relaxed);
}

void image_ref::release() noexcept {
  if (image_->references_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  image_->~image();
  ::operator delete(image_);
}

std::byte* image_ref::data() const noexcept { return image_ == nullptr ? nullptr : image_->data(); }

image::image(std::byte* data, std::size_t bytes)
    : data_{data}, bytes_{bytes}, serial_{++images_made} {}

image::~image() {
  for (attachment* next = attachments_.load(); next != nullptr;) {
    delete std::exchange(next, next->next_);
  }
}

void image::begin_change(byte_range changed) {
  if (bytes_ > small_image_bytes) {
    if (!recent_changes_) recent_changes_ = std::make_unique<std::vector<byte_range>>();
    std::vector<byte_range>& log = *recent_changes_;
    log.push_back(changed);
    if (log.size() > 2 * remembered_changes) log.erase(log.begin(), log.end() - remembered_changes);
  }
  ++version_;
  launched_.store(false, std::memory_order_relaxed);
}

std::vector<byte_range> image::changes_since(std::uint64_t version) const {
  const std::uint64_t behind = version_ - version;
  if (recent_changes_ && behind <= recent_changes_->size()) {
    std::vector<byte_range> changes{recent_changes_->end() - static_cast<std::ptrdiff_t>(behind),
                                    recent_changes_->end()};
    std::size_t total = 0;
    for (const byte_range& change : changes) total += change.bytes;
    if (total < bytes_) return changes;
  }
  return {};
}

attachment* image::find(const void* owner, attachment* first) noexcept {
  while (first != nullptr && first->owner_ != owner) first = first->next_;
  return first;
}

attachment* image::attach(std::unique_ptr<attachment> added) noexcept {
  added->next_ = attachments_.load();
  do {
    if (attachment* rival = find(added->owner_, added->next_)) return rival;
  } while (!attachments_.compare_exchange_weak(added->next_, added.get()));
  return added.release();
}

}  // namespace constmem::detail
