#include "tuning/launch_layout.hpp"

#include <constmem/table.hpp>

#include <limits>

#include "opencl/constant_budget.hpp"
#include "support/digest.hpp"
#include "support/errors.hpp"
#include "support/settings.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail {
namespace {

constexpr place_list list(std::initializer_list<place> places) {
  place_list result{};
  for (std::size_t index = 0; const place each : places) result[index++] = each;
  return result;
}

table_values of_bytes(std::size_t bytes) { return table{std::vector<char>(bytes)}.snapshot(); }

TEST(variant_plan, tables_with_a_choice_move_together_and_fixed_ones_stay) {
  const place_set tables[] = {set_of<place::shared, place::global>, set_of<place::constant>,
                              set_of<place::baked, place::shared>};
  const auto plans = plan_places(tables, 3);
  ASSERT_EQ(plans.count, 3U);
  EXPECT_EQ(plans.each[0], list({place::global, place::constant, place::shared}));
  EXPECT_EQ(plans.each[1], list({place::shared, place::constant, place::shared}));
  EXPECT_EQ(plans.each[2], list({place::global, place::constant, place::baked}));
}

TEST(launch_layout, staged_tables_lie_aligned_after_the_users_bytes) {
  struct alignas(64) line {
    char first;
  };
  const std::array tables{of_bytes(3), table<line>{line{}}.snapshot(), of_bytes(20)};
  std::array<std::size_t, 3> offsets{};
  const footprint needed =
      lay_out(list({place::shared, place::shared, place::parameter}), tables, 70, offsets.data());
  EXPECT_EQ(offsets[0], 80U);
  EXPECT_EQ(offsets[1], 128U);
  EXPECT_EQ(needed.parameter, 32U);
  EXPECT_FALSE(find_shortage(needed, {32, 192, 0}, 70));
  EXPECT_THAT([&] { find_shortage(needed, {32, 191, 0}, 70).value().raise(); },
              fails_with<capacity_error>("122 bytes", "shared memory", "121 bytes"));
}

TEST(constant_budget, extras_go_to_global_memory_and_fixed_tables_come_first) {
  const std::array tables{of_bytes(30 << 10), of_bytes(30 << 10), of_bytes(30 << 10)};
  constexpr place_set either = set_of<place::constant, place::global>;
  constexpr place_set fixed = set_of<place::constant>;
  const constant_budget budget{64 << 10, 8};
  EXPECT_EQ(budget.fit({}, tables, {{either, either, fixed}}),
            list({place::constant, place::global, place::constant}));
  EXPECT_EQ((constant_budget{1 << 20, 1}.fit({}, tables, {{either, either, either}})),
            list({place::constant, place::global, place::global}));
  EXPECT_THAT(([&] { return budget.fit({}, tables, {{fixed, fixed, fixed}}); }),
              fails_with<capacity_error>("92160", "65536"));
}

TEST(baked_image, values_cross_as_their_bits) {
  using limits = std::numeric_limits<float>;
  EXPECT_EQ(baked_words(table{1.0F / 3, -limits::infinity(), limits::quiet_NaN()}.snapshot()),
            "0x3eaaaaabu,0xff800000u,0x7fc00000u,0x0u");
}

TEST(baked_image, the_key_follows_values_and_shape_but_not_the_table) {
  table<int, 2> matrix{std::vector{1, 2, 3, 4}, {2, 2}};
  const digest first = digest_of(matrix.snapshot());
  EXPECT_EQ(digest_of(table<int, 2>{std::vector{1, 2, 3, 4}, {2, 2}}.snapshot()), first);
  matrix.assign({1, 2, 3, 4}, {1, 4});
  const digest reshaped = digest_of(matrix.snapshot());
  EXPECT_NE(reshaped, first);
  matrix.update(3, {5});
  EXPECT_NE(digest_of(matrix.snapshot()), reshaped);
}

TEST(settings, a_value_that_means_nothing_is_named) {
  const auto with = [](const char* name, const char* value) {
    setenv(name, value, 1);
    const std::unique_ptr<const char, int (*)(const char*)> restore{name, unsetenv};
    return settings::from_environment();
  };
  EXPECT_EQ(with("CONSTMEM_PLACE", "shared").pinned_place, place::shared);
  EXPECT_THAT([&] { with("CONSTMEM_PLACE", "local"); }, fails_with("CONSTMEM_PLACE", "'local'"));
  EXPECT_THAT([&] { with("CONSTMEM_CACHE_BYTES", "1G"); },
              fails_with("CONSTMEM_CACHE_BYTES", "'1G'"));
}

}  // namespace
}  // namespace constmem::detail
