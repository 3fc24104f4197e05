#include <constmem/table.hpp>

#include <list>
#include <ranges>
#include <thread>
#include <vector>

#include "support/errors.hpp"

namespace constmem {
namespace {

using testing::ElementsAre;

static_assert(std::is_same_v<decltype(table{std::vector<float>{}}), table<float>>);
static_assert(std::is_same_v<decltype(table{1.0, 2.0}), table<double>>);
static_assert(!std::is_constructible_v<table<float>, std::vector<double>>);
static_assert(!std::is_constructible_v<table<float>, int>);
static_assert(!std::is_constructible_v<table<float>, std::initializer_list<int>>);

TEST(table, takes_any_range_of_its_type) {
  const int array[] = {1, 2, 3};
  EXPECT_THAT(table{array}.values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(table<int>(std::list{1, 2, 3}).values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(table{std::views::iota(1, 4)}.values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(table<bool>(std::vector<bool>{true, false}).values(), ElementsAre(true, false));
  EXPECT_TRUE(table<int>{}.empty());
}

TEST(table, copies_and_snapshots_do_not_see_later_changes) {
  table<int> original{1, 2, 3};
  const table<int> copy = original;
  const snapshot<int> before = original.values();
  original.update(1, {7});
  EXPECT_THAT(original.values(), ElementsAre(1, 7, 3));
  original.assign({4, 5});
  EXPECT_THAT(original.values(), ElementsAre(4, 5));
  EXPECT_THAT(copy.values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(before, ElementsAre(1, 2, 3));
}

TEST(table, can_be_updated_from_its_own_values) {
  table<int> values{1, 2, 3, 4};
  values.update(1, values.subspan(0, 3).values());
  values.assign(values.values());
  EXPECT_THAT(values.values(), ElementsAre(1, 1, 2, 3));
}

TEST(table, a_change_out_of_range_is_refused_and_changes_nothing) {
  table<int> values{1, 2, 3};
  EXPECT_THAT(([&] { values.update(2, {8, 9}); }),
              fails_with("2 elements from index 2", "table of 3"));
  EXPECT_THAT([&] { values.update(~std::size_t{0}, {8}); }, fails_with("out of range"));
  EXPECT_THAT([&] { return values.subspan(1, ~std::size_t{0}); }, fails_with("out of range"));
  values.update(3, std::vector<int>{});
  EXPECT_THAT(values.values(), ElementsAre(1, 2, 3));
}

TEST(table, one_past_the_limits_is_refused_before_any_memory_is_taken) {
  struct page {
    char bytes[4096];
  };
  const auto pages = std::views::iota(std::size_t{0}, max_image_bytes / sizeof(page) + 1) |
                     std::views::transform([](std::size_t) { return page{}; });
  EXPECT_THAT([&] { return table<page>{pages}; }, fails_with("largest table", "17179869184"));
  EXPECT_THAT([] { return table{std::views::iota(0U, 0x80000000U)}; }, fails_with("longest array"));
}

TEST(table, a_slice_is_aligned_and_shared_until_its_elements_change) {
  table<short> values{std::vector<short>{0, 1, 2, 3, 4, 5}};
  const table<short> odd = values.subspan(1, 2);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(odd.values().data()) % 16, 0U);
  values.update(3, {short{9}});
  EXPECT_EQ(values.subspan(1, 2).values().data(), odd.values().data());
  values.update(2, {short{8}});
  EXPECT_THAT(values.subspan(1, 2).values(), ElementsAre(1, 8));
  EXPECT_THAT(odd.values(), ElementsAre(1, 2));
}

TEST(table, has_rows) {
  const int rows = 2;
  table<int, 2> matrix{std::vector{1, 2, 3, 4, 5, 6}, {rows, 3}};
  matrix.update_row(1, {7, 8, 9});
  EXPECT_THAT(matrix.row(0).values(), ElementsAre(1, 2, 3));
  EXPECT_THAT(matrix.row(1).values(), ElementsAre(7, 8, 9));
  EXPECT_THAT([&] { return matrix.row(2); }, fails_with("row 2", "2 rows"));
  EXPECT_THAT([&] { matrix.update_row(0, {1}); }, fails_with("1 values", "row of 3"));
  EXPECT_THAT([&] { matrix.assign({1}); }, fails_with("2 x 3", "1 values"));
  EXPECT_THAT(([&] { matrix.assign({1}, {-1, -1}); }), fails_with("-1 x -1"));
  matrix.assign({1, 2, 3, 4, 5, 6}, {3, 2});
  EXPECT_EQ(matrix.extent(0), 3);

  const table<int, 3> cube{std::views::iota(0, 24), {2, 3, 4}};
  EXPECT_EQ(cube.row(1).extent(1), 4);
  EXPECT_THAT(cube.row(1).row(2).values(), ElementsAre(20, 21, 22, 23));
}

TEST(table, threads_never_see_half_a_change) {
  table<int> shared{std::vector(256, 0)};
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < 2000; ++round) {
        const std::vector values(256, thread * round);
        round % 2 == 0 ? shared.assign(values) : shared.update(0, values);
        const snapshot<int> seen =
            round % 3 == 0 ? shared.subspan(1, 200).values() : shared.values();
        ASSERT_EQ(std::ranges::count(seen, seen[0]), std::ssize(seen));
      }
    });
  }
}

}  // namespace
}  // namespace constmem
