#include <constmem/detail/table_state.hpp>
#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "support/host_memory.hpp"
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

}  // namespace

/// Slices are images of their own, so that each is aligned. Remembering them keeps their device
/// copies alive from one `row(i)` to the next.
class table_state::slice_cache {
 public:
  image_ref get(const table_values& whole, std::size_t offset, std::size_t bytes) {
    if (const auto found = images_.find({offset, bytes}); found != images_.end()) {
      return found->second;
    }
    // Sliding windows would otherwise keep many times the table.
    if (cost_ > 2 * whole.bytes + spare_bytes) *this = {};
    image_ref slice{bytes, whole.alignment};
    std::memcpy(slice.data(), whole.host.data() + offset, bytes);
    images_.emplace(std::pair{offset, bytes}, slice);
    cost_ += bytes + entry_bytes;
    longest_ = std::max(longest_, bytes);
    return slice;
  }

  void drop_overlapping(std::size_t offset, std::size_t bytes) noexcept {
    auto next = images_.lower_bound({offset - std::min(offset, longest_), 0});
    while (next != images_.end() && next->first.first < offset + bytes) {
      const auto [start, length] = next->first;
      if (start + length <= offset) {
        ++next;
        continue;
      }
      cost_ -= length + entry_bytes;
      next = images_.erase(next);
    }
  }

 private:
  static constexpr std::size_t entry_bytes = 128;
  static constexpr std::size_t spare_bytes = std::size_t{1} << 20;

  std::map<std::pair<std::size_t, std::size_t>, image_ref> images_;
  std::size_t cost_ = 0;
  std::size_t longest_ = 0;
};

table_state& table_state::operator=(const table_state& other) {
  if (this != &other) exchange(other.load());
  return *this;
}

table_state& table_state::operator=(table_state&& other) noexcept {
  if (this != &other) exchange(other.exchange({}));
  return *this;
}

table_state::~table_state() { drop_slices(); }

table_values table_state::load() const noexcept {
  const word_lock::guard locked{lock_};
  return values_;
}

table_values table_state::exchange(table_values values) noexcept {
  const word_lock::guard locked{lock_};
  drop_slices();
  return std::exchange(values_, std::move(values));
}

void table_state::assign(table_values layout, const void* source, writer write) {
  {
    const word_lock::guard locked{lock_};
    image* old = values_.host.get();
    if (old != nullptr && old->has_one_owner() && values_.bytes == layout.bytes &&
        values_.alignment == layout.alignment) {
      public_call([&] { old->begin_change({0, layout.bytes}); });
      write(old->data(), layout.bytes, source);
      values_.shape = layout.shape;
      drop_slices();
      return;
    }
  }
  layout.host = image_ref{layout.bytes, layout.alignment};
  if (layout.bytes > 0) write(layout.host.data(), layout.bytes, source);
  exchange(std::move(layout));
}

void table_state::update(std::size_t first, std::size_t count, std::size_t element_bytes,
                         const void* source) {
  const word_lock::guard locked{lock_};
  check_elements(values_, first, count);
  overwrite(first * element_bytes, count * element_bytes, source);
}

void table_state::update_row(std::size_t row, std::size_t count, std::size_t element_bytes,
                             const void* source) {
  const word_lock::guard locked{lock_};
  const std::size_t length = row_length(values_, row);
  if (count != length) {
    throw error{fmt::format("{} values were given for a row of {}", count, length)};
  }
  overwrite(row * length * element_bytes, length * element_bytes, source);
}

table_values table_state::subspan(std::size_t first, std::size_t count,
                                  std::size_t element_bytes) const {
  const word_lock::guard locked{lock_};
  check_elements(values_, first, count);
  return slice(first, count, element_bytes);
}

table_values table_state::row(std::size_t row, std::size_t element_bytes) const {
  const word_lock::guard locked{lock_};
  const std::size_t length = row_length(values_, row);
  table_values result = slice(row * length, length, element_bytes);
  std::copy_n(values_.shape.extents + 1, max_rank - 1, result.shape.extents);
  return result;
}

void table_state::copy_bytes(std::byte* target, std::size_t bytes, const void* source) {
  std::memmove(target, source, bytes);
}

void table_state::overwrite(std::size_t offset, std::size_t bytes, const void* source) {
  if (bytes == 0) return;
  image_ref shared;  // Outlives the write, as the source may lie in it.
  if (values_.host.get()->has_one_owner()) {
    public_call([&] { values_.host.get()->begin_change({offset, bytes}); });
  } else {
    shared = std::exchange(values_.host, image_ref{values_.bytes, values_.alignment});
    copy_bytes(values_.host.data(), values_.bytes, shared.data());
  }
  copy_bytes(values_.host.data() + offset, bytes, source);
  if (slices_ != nullptr) slices_->drop_overlapping(offset, bytes);
}

table_values table_state::slice(std::size_t first, std::size_t count,
                                std::size_t element_bytes) const {
  table_values result = array_layout(count, element_bytes, values_.alignment);
  if (result.bytes == values_.bytes) {
    result.host = values_.host;
  } else if (count > 0) {
    result.host = public_call([&] {
      if (slices_ == nullptr) slices_ = new slice_cache;
      return slices_->get(values_, first * element_bytes, result.bytes);
    });
  }
  return result;
}

void table_state::drop_slices() noexcept { delete std::exchange(slices_, nullptr); }

}  // namespace constmem::detail
