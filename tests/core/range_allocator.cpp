#include "residency/ranges/range_allocator.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "support/properties.hpp"

namespace constmem::detail {
namespace {

using range = range_allocator::range;
constexpr std::size_t capacity = 4096;

/// The allocator beside a plain map of which units are taken.
struct checked_allocator {
  range_allocator allocator;
  range* first = allocator.add_region(0, capacity);
  std::vector<range*> live;
  std::vector<bool> taken = std::vector<bool>(capacity / 16);

  [[nodiscard]] bool is_free(address start, std::size_t bytes) const {
    const auto unit = taken.begin() + static_cast<std::ptrdiff_t>(start / 16);
    return std::count(unit, unit + static_cast<std::ptrdiff_t>(bytes / 16), true) == 0;
  }

  void mark(const range& each, bool is_taken) {
    std::fill_n(taken.begin() + static_cast<std::ptrdiff_t>(each.start / 16), each.bytes / 16,
                is_taken);
  }

  void allocate(const range_request& request) {
    bool possible = false;
    for (address start = 0; start + request.bytes <= request.limit; start += request.alignment) {
      possible = possible || is_free(start, request.bytes);
    }
    range* got = allocator.allocate(request);
    RC_ASSERT((got != nullptr) == possible);
    if (got == nullptr) return;
    RC_ASSERT(got->bytes == request.bytes && got->end() <= request.limit);
    RC_ASSERT(got->start % request.alignment == 0U && is_free(got->start, got->bytes));
    mark(*got, true);
    live.push_back(got);
  }

  void free(std::size_t index) {
    std::swap(live[index], live.back());
    mark(*live.back(), false);
    allocator.free(live.back());
    live.pop_back();
  }

  void check_chain() const {
    address end = 0;
    for (const range* each = first; each != nullptr; each = each->after) {
      RC_ASSERT(each->start == end);
      RC_ASSERT(!(each->free && each->after != nullptr && each->after->free));
      end = each->end();
    }
    RC_ASSERT(end == capacity);
  }
};

std::size_t below(std::size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
}

TEST(range_allocator, finds_room_whenever_there_is_some_and_merges_it_all_again) {
  EXPECT_TRUE(rc::check([] {
    checked_allocator heap;
    for (std::size_t steps = below(300); steps > 0; --steps) {
      if (heap.live.empty() || below(5) < 3) {
        heap.allocate({16 * (1 + below(40)), std::size_t{16} << below(4), capacity >> below(2),
                       below(2) == 0});
      } else {
        heap.free(below(heap.live.size()));
      }
      heap.check_chain();
    }
    while (!heap.live.empty()) heap.free(below(heap.live.size()));
    RC_ASSERT(heap.first->free && heap.first->bytes == capacity);
  }));
}

TEST(range_allocator, regions_never_merge) {
  range_allocator allocator;
  allocator.add_region(0, 64);
  range* second = allocator.add_region(64, 64);
  EXPECT_EQ(allocator.allocate({128}), nullptr);
  allocator.remove_region(second);
  EXPECT_NE(allocator.allocate({64}), nullptr);
  EXPECT_EQ(allocator.allocate({16}), nullptr);
}

}  // namespace
}  // namespace constmem::detail
