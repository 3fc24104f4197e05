#include "residency/ranges/range_allocator.hpp"

#include <algorithm>
#include <bit>

namespace constmem::detail {
namespace {

using range = range_allocator::range;

unsigned bin_of(std::size_t bytes) { return static_cast<unsigned>(std::bit_width(bytes)) - 1; }

bool fits(const range& hole, const range_request& request) {
  return request.align(hole.start) + request.bytes <= std::min(hole.end(), request.limit);
}

// The range that ends a bin is empty.
range* first_fit(range* hole, const range_request& request) {
  while (hole->bytes > 0 && !fits(*hole, request)) hole = hole->bin_after;
  return hole->bytes > 0 ? hole : nullptr;
}

}  // namespace

range_allocator::range_allocator() { bins_.fill(&end_of_bin_); }

range* range_allocator::add_region(address start, std::size_t bytes) {
  range* whole = make_range();
  whole->start = start;
  whole->bytes = bytes;
  bin(whole);
  return whole;
}

void range_allocator::remove_region(range* whole) noexcept {
  unbin(whole);
  recycle(whole);
}

range* range_allocator::allocate(const range_request& request) {
  // Any range of a larger bin is long enough. The request's own may hold many that are not, so it
  // is searched last, but for its first.
  const unsigned own = bin_of(request.bytes);
  range* hole = fits(*bins_[own], request) ? bins_[own] : nullptr;
  for (std::uint64_t larger = filled_bins_ >> own >> 1; hole == nullptr && larger != 0;
       larger &= larger - 1) {
    hole = first_fit(bins_[own + 1 + static_cast<unsigned>(std::countr_zero(larger))], request);
  }
  if (hole == nullptr) hole = first_fit(bins_[own], request);
  if (hole == nullptr) return nullptr;
  const address top =
      (std::min(hole->end(), request.limit) - request.bytes) & ~address{request.alignment - 1};
  return allocate_at(hole, request.at_top ? top : request.align(hole->start), request.bytes);
}

range* range_allocator::allocate_at(range* hole, address start, std::size_t bytes) {
  reserve(2);
  unbin(hole);
  range* taken = hole;
  if (start > hole->start) {
    taken = split(hole, start);
    bin(hole);
  }
  if (taken->bytes > bytes) bin(split(taken, start + bytes));
  taken->free = false;
  return taken;
}

range* range_allocator::free(range* taken) noexcept {
  range* hole = taken;
  hole->free = true;
  hole->user = nullptr;
  if (hole->after != nullptr && hole->after->free) {
    unbin(hole->after);
    absorb_next(hole);
  }
  if (hole->before != nullptr && hole->before->free) {
    hole = hole->before;
    unbin(hole);
    absorb_next(hole);
  }
  bin(hole);
  return hole;
}

void range_allocator::reserve(std::size_t count) {
  while (spare_count_ < count) recycle(&storage_.emplace_back());
}

range* range_allocator::make_range() {
  reserve(1);
  range* made = spares_;
  spares_ = made->after;
  --spare_count_;
  *made = {};
  return made;
}

void range_allocator::recycle(range* unused) noexcept {
  unused->after = spares_;
  spares_ = unused;
  ++spare_count_;
}

range* range_allocator::split(range* whole, address at) {
  range* tail = make_range();
  tail->start = at;
  tail->bytes = whole->end() - at;
  tail->before = whole;
  tail->after = whole->after;
  if (whole->after != nullptr) whole->after->before = tail;
  whole->after = tail;
  whole->bytes -= tail->bytes;
  return tail;
}

void range_allocator::absorb_next(range* first) noexcept {
  range* second = first->after;
  first->bytes += second->bytes;
  first->after = second->after;
  if (first->after != nullptr) first->after->before = first;
  recycle(second);
}

// The end of each bin is a range of its own, so that neither of these has a branch to mispredict.
void range_allocator::bin(range* hole) noexcept {
  const unsigned index = bin_of(hole->bytes);
  hole->bin_link = &bins_[index];
  hole->bin_after = bins_[index];
  hole->bin_after->bin_link = &hole->bin_after;
  bins_[index] = hole;
  filled_bins_ |= std::uint64_t{1} << index;
}

void range_allocator::unbin(range* hole) noexcept {
  const unsigned index = bin_of(hole->bytes);
  *hole->bin_link = hole->bin_after;
  hole->bin_after->bin_link = hole->bin_link;
  filled_bins_ &= ~(std::uint64_t{bins_[index] == &end_of_bin_} << index);
}

}  // namespace constmem::detail
