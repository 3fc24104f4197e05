#include <constmem/detail/table_state.hpp>
#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "support/public_call.hpp"
#include "tables/image.hpp"

namespace constmem::detail {
namespace {

void check_elements(const table_values& values, std::size_t first, std::size_t count) {
  const auto size = static_cast<std::size_t>(values.shape.size);
  if (first > size || count > size - first) {
    throw error{fmt::format("{} elements from index {} are out of range in a table of {}", count,
                            first, size)};
  }
}

std::size_t row_length(const table_values& values, std::size_t row) {
  const auto rows = static_cast<std::size_t>(values.shape.extents[0]);
  if (row >= rows) {
    throw error{fmt::format("row {} is out of range in a table of {} rows", row, rows)};
  }
  return static_cast<std::size_t>(values.shape.size) / rows;
}

/// The slices of one image. Each is an image of its own, so that it is aligned. Remembering them
/// keeps their device copies alive from one `row(i)` to the next.
class slice_cache final : public attachment {
 public:
  using attachment::attachment;
  /// By offset and size. The end of an image may free device memory, which can block, so slices
  /// that are dropped go to the caller, who destroys them with no lock held.
  using slices = std::multimap<std::pair<std::size_t, std::size_t>, image_ref>;
  static inline const char key = 0;

  image_ref get(const table_values& whole, byte_range part) {
    slices dropped;
    const std::scoped_lock locked{lock_};
    if (const auto found = kept_.find({part.offset, part.bytes}); found != kept_.end()) {
      return found->second;
    }
    // Sliding windows would otherwise keep many times the table.
    if (bytes_ > 4 * whole.bytes + spare_bytes) {
      dropped.swap(kept_);
      bytes_ = 0;
    }
    image_ref slice{part.bytes, whole.alignment};
    std::memcpy(slice.data(), whole.host.data() + part.offset, part.bytes);
    kept_.emplace(std::pair{part.offset, part.bytes}, slice);
    bytes_ += round_up(part.bytes, unit_bytes);
    longest_ = std::max(longest_, part.bytes);
    return slice;
  }

  void take_over(slice_cache& former) noexcept {
    const std::scoped_lock locked{former.lock_};
    kept_.swap(former.kept_);
    bytes_ = std::exchange(former.bytes_, 0);
    longest_ = former.longest_;
  }

  /// Only the sole owner of the image may call it.
  void drop_overlapping(byte_range changed, slices& dropped) noexcept {
    auto next = kept_.lower_bound({changed.offset - std::min(changed.offset, longest_), 0});
    while (next != kept_.end() && next->first.first < changed.offset + changed.bytes) {
      const auto each = next++;
      const auto [start, length] = each->first;
      if (start + length <= changed.offset) continue;
      bytes_ -= round_up(length, unit_bytes);
      dropped.insert(kept_.extract(each));
    }
  }

 private:
  static constexpr std::size_t spare_bytes = std::size_t{16} << 20;

  std::mutex lock_;
  slices kept_;
  std::size_t bytes_ = 0;
  std::size_t longest_ = 0;
};

slice_cache* slices_of(const image_ref& values) {
  return values.get()->find_attached<slice_cache>(&slice_cache::key);
}

/// What a change leaves to be destroyed once the table's lock is released.
struct leftovers {
  image_ref former;  // It also outlives the write, whose source may lie in it.
  slice_cache::slices slices;
};

void overwrite(table_values& values, byte_range part, const void* source, leftovers& left) {
  if (part.bytes == 0) return;
  public_call([&] {
    if (values.host.get()->has_one_owner()) return values.host.get()->begin_change(part);
    image_ref copy{values.bytes, values.alignment};
    std::memcpy(copy.data(), values.host.data(), values.bytes);
    if (slice_cache* known = slices_of(values.host)) {
      copy.get()->attached<slice_cache>(&slice_cache::key).take_over(*known);
    }
    left.former = std::exchange(values.host, std::move(copy));
  });
  std::memmove(values.host.data() + part.offset, source, part.bytes);
  if (slice_cache* known = slices_of(values.host)) known->drop_overlapping(part, left.slices);
}

table_values slice(const table_values& whole, std::size_t first, std::size_t count,
                   std::size_t element_bytes) {
  table_values result = array_layout(count, element_bytes, whole.alignment);
  if (result.bytes == whole.bytes) {
    result.host = whole.host;
  } else if (count > 0) {
    result.host = public_call([&] {
      return whole.host.get()
          ->attached<slice_cache>(&slice_cache::key)
          .get(whole, {first * element_bytes, result.bytes});
    });
  }
  return result;
}

}  // namespace

table_state& table_state::operator=(const table_state& other) {
  if (this != &other) exchange(other.load());
  return *this;
}

table_state& table_state::operator=(table_state&& other) noexcept {
  if (this != &other) exchange(other.exchange({}));
  return *this;
}

table_values table_state::load() const noexcept {
  const word_lock::guard locked{lock_};
  if (const image* values = values_.host.get()) values->prefetch();
  return values_;
}

table_values table_state::exchange(table_values values) noexcept {
  const word_lock::guard locked{lock_};
  return std::exchange(values_, std::move(values));
}

void table_state::assign(table_values layout, const void* source, writer write) {
  {
    slice_cache::slices dropped;
    const word_lock::guard locked{lock_};
    image* old = values_.host.get();
    if (old != nullptr && old->has_one_owner() && values_.bytes == layout.bytes &&
        values_.alignment == layout.alignment) {
      public_call([&] { old->begin_change({0, layout.bytes}); });
      write(values_.host, layout.bytes, source);
      values_.shape = layout.shape;
      if (slice_cache* known = slices_of(values_.host))
        known->drop_overlapping({0, layout.bytes}, dropped);
      return;
    }
  }
  layout.host = image_ref{layout.bytes, layout.alignment};
  if (layout.bytes > 0) write(layout.host, layout.bytes, source);
  exchange(std::move(layout));
}

void table_state::update(std::size_t first, std::size_t count, std::size_t element_bytes,
                         const void* source) {
  leftovers left;
  const word_lock::guard locked{lock_};
  check_elements(values_, first, count);
  overwrite(values_, {first * element_bytes, count * element_bytes}, source, left);
}

void table_state::update_row(std::size_t row, std::size_t count, std::size_t element_bytes,
                             const void* source) {
  leftovers left;
  const word_lock::guard locked{lock_};
  const std::size_t length = row_length(values_, row);
  if (count != length) {
    throw error{fmt::format("{} values were given for a row of {}", count, length)};
  }
  overwrite(values_, {row * length * element_bytes, length * element_bytes}, source, left);
}

table_values table_state::subspan(std::size_t first, std::size_t count,
                                  std::size_t element_bytes) const {
  const table_values whole = load();
  check_elements(whole, first, count);
  return slice(whole, first, count, element_bytes);
}

table_values table_state::row(std::size_t row, std::size_t element_bytes) const {
  const table_values whole = load();
  const std::size_t length = row_length(whole, row);
  table_values result = slice(whole, row * length, length, element_bytes);
  std::copy_n(whole.shape.extents + 1, max_rank - 1, result.shape.extents);
  return result;
}

void table_state::copy_bytes(const image_ref& target, std::size_t bytes, const void* source) {
  std::memmove(target.data(), source, bytes);
}

}  // namespace constmem::detail
