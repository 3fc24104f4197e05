// The sizes and shapes of tables and records, and their limits.

#include <constmem/detail/packed_array.hpp>
#include <constmem/detail/packer.hpp>
#include <constmem/detail/table_values.hpp>
#include <constmem/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "tables/array_headers.hpp"

namespace constmem::detail {
namespace {

thread_local packer* active_packer = nullptr;

void check_image_size(std::size_t bytes) {
  if (bytes > max_image_bytes) {
    throw error{fmt::format("{} bytes are more than the largest table or record, {} bytes", bytes,
                            max_image_bytes)};
  }
}

}  // namespace

void check_array_size(std::size_t count, std::size_t element_bytes) {
  if (count > max_elements) {
    throw error{
        fmt::format("{} elements are more than the longest array, {}", count, max_elements)};
  }
  check_image_size(count * element_bytes);
}

table_values array_layout(std::size_t count, std::size_t element_bytes, std::size_t alignment) {
  check_array_size(count, element_bytes);
  table_values layout;
  layout.bytes = count * element_bytes;
  layout.alignment = std::max(layout.alignment, alignment);
  layout.shape.size = layout.shape.extents[0] = static_cast<int>(count);
  return layout;
}

void reshape(table_values& values, const long long* extents, int rank) {
  const auto longest = static_cast<long long>(max_elements);
  const auto fits = [&](long long extent) { return extent >= 0 && extent <= longest; };
  const bool valid = std::all_of(extents, extents + rank, fits);
  long long product = 1;
  for (int axis = 0; valid && axis < rank; ++axis) {
    product = std::min(product * extents[axis], longest + 1);
  }
  if (!valid || product != values.shape.size) {
    throw error{fmt::format("extents {} do not match the {} values given",
                            fmt::join(extents, extents + rank, " x "), values.shape.size)};
  }
  std::transform(extents, extents + rank, values.shape.extents,
                 [](long long extent) { return static_cast<int>(extent); });
}

void check_static_extents(const shape& actual, const long long* wanted, int rank,
                          const char* whose) {
  for (int axis = 0; axis < rank; ++axis) {
    if (wanted[axis] >= 0 && wanted[axis] != actual.extents[axis]) {
      throw error{fmt::format("{} static extent {} is {}, but the table's is {}", whose, axis,
                              wanted[axis], actual.extents[axis])};
    }
  }
}

packer::packer(image* target) noexcept : target_{target} {
  active_packer = this;
  if (target_ == nullptr) return;
  if (auto* former = target_->find_attached<array_headers>(&array_headers::key))
    former->offsets.clear();
}

packer::~packer() { active_packer = nullptr; }

packer* packer::active() noexcept { return active_packer; }

std::byte* packer::take(std::size_t bytes, std::size_t alignment) {
  alignment_ = std::max(alignment_, alignment);
  const std::size_t gap = used_;
  const std::size_t start = round_up(used_, std::max<std::size_t>(alignment, unit_bytes));
  used_ = start + bytes;
  check_image_size(used_);
  if (target_ == nullptr) return nullptr;
  if (start > gap) std::memset(target_->data() + gap, 0, start - gap);
  return target_->data() + start;
}

void packer::write_header(std::byte* header, const std::byte* elements, std::size_t count) {
  struct any_vector : packed_array<std::byte> {
    any_vector(const std::byte* first, std::size_t size) {
      point_at(first);
      size_ = static_cast<unsigned>(size);
    }
  };
  check_array_size(count, 1);
  note_header(new (header) any_vector{elements, count});
}

void packer::note_header(const void* header) noexcept {
  // Those of the struct itself come at the lowest offsets, but not first.
  constexpr std::size_t most_headers = 128;
  constexpr std::size_t always_listed_bytes = 2048;
  if (target_ == nullptr) return;
  const auto offset =
      static_cast<std::size_t>(static_cast<const std::byte*>(header) - target_->data());
  if (++headers_ > most_headers && offset >= always_listed_bytes) return;
  try {
    target_->attached<array_headers>(&array_headers::key).offsets.push_back(offset);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): that length stays a variable.
  }
}

table_values packer::layout() const { return array_layout(1, used_, alignment_); }

}  // namespace constmem::detail
