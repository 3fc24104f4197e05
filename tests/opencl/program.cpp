// Source that the library builds.

#include <bit>
#include <cmath>
#include <limits>
#include <locale>

#include "opencl/test_device.hpp"
#include "support/errors.hpp"
#include "support/rebuilds.hpp"
#include "support/scratch_directory.hpp"

namespace constmem {
namespace {

using testing::ElementsAre;
using program = opencl_test;

TEST_F(program, every_bit_pattern_survives_every_place_in_any_locale) {
  struct decimal_comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global({std::locale{}, new decimal_comma});
  const opencl::program built{context, R"(
    uint bits(CONSTMEM_SPACE(values) const float* from, int at) { return as_uint(from[at]); }
    kernel void run(global uint* out, CONSTMEM_TABLE(float, values)) {
      CONSTMEM_UNROLL(values)
      for (int i = 0; i < CONSTMEM_SIZE(values); ++i) out[i] = bits(values, i);
    })"};
  using limits = std::numeric_limits<float>;
  const table values{1.0F / 3, -limits::infinity(), std::bit_cast<float>(0x7fc12345U), -0.0F,
                     limits::denorm_min()};
  in_each_opencl_place([&](auto where) {
    const cl::Buffer out = buffer_of(std::vector(5, 0U));
    opencl::launch(built.kernel("run"), {queue, 1}, out, placed<where()>(values));
    EXPECT_THAT(read<unsigned>(out),
                ElementsAre(0x3eaaaaabU, 0xff800000U, 0x7fc12345U, 0x80000000U, 1U));
  });
  std::locale::global(before);
}

TEST_F(program, tables_of_one_launch_lie_in_different_places_with_their_extents) {
  const opencl::program built{context, R"(
    kernel void run(CONSTMEM_TABLE(char, odd), CONSTMEM_TABLE(int, matrix), CONSTMEM_TABLE(float4, wide),
                    local int* own, global int* out) {
      own[get_local_id(1)] = 1000;
      const int row = get_global_id(1);
      out[row] = odd[2] + matrix[row * CONSTMEM_EXTENT(matrix, 1) + 2] + (int)wide[0].w + own[get_local_id(1)];
    })"};
  const table<char> odd{'\1', '\2', '\3'};
  const table<int, 2> matrix{{10, 20, 30, 40, 50, 60}, {2, 3}};
  const table<cl_float4> wide{cl_float4{{0, 0, 0, 100}}};
  in_each_opencl_place([&](auto where) {
    const cl::Buffer out = buffer_of<int>({0, 0});
    opencl::launch(built.kernel("run"), {queue, {1, 2}, {1, 2}}, placed<place::shared>(odd),
                   placed<where()>(matrix), wide, cl::Local(8), out);
    EXPECT_THAT(read<int>(out), ElementsAre(1133, 1163));
  });
}

TEST_F(program, tables_past_the_constant_size_go_to_global_memory) {
  const opencl::program built{context, R"(
    kernel void run(CONSTMEM_TABLE(int, a), CONSTMEM_TABLE(int, b), CONSTMEM_TABLE(int, c), global int* out) {
      *out += a[CONSTMEM_SIZE(a) - 1] + b[0] + c[CONSTMEM_SIZE(c) - 1];
    })"};
  const table part{std::vector(opencl::usage(queue).capacity / 64 * 30 / sizeof(int), 1)};
  const auto either = placed<place::constant, place::global>(part);
  const auto fixed = placed<place::constant>(part);
  const cl::Buffer out = buffer_of<int>({0});
  const std::uint64_t spills = opencl::usage(queue).spills;
  retune();
  for (int round = 0; round < 40; ++round)
    opencl::launch(built.kernel("run"), {queue, 1}, either, either, either, out).wait();
  EXPECT_THAT(read<int>(out), ElementsAre(120));
  EXPECT_GT(opencl::usage(queue).spills, spills);
  EXPECT_THAT(placements(),
              testing::Contains(testing::Field(&placement::timings, testing::SizeIs(2))));
  EXPECT_THAT([&] { opencl::launch(built.kernel("run"), {queue, 1}, fixed, fixed, fixed, out); },
              fails_with<capacity_error>("constant memory"));
}

TEST_F(program, automatic_placement_keeps_the_queues_order_and_settles) {
  const opencl::program built{
      context,
      "kernel void run(CONSTMEM_TABLE(int, t), global uint* out) { *out = *out * 3 + t[0]; }"};
  const cl::Buffer out = buffer_of<unsigned>({0});
  const table one{1};
  unsigned expected = 0;
  retune();
  for (int round = 0; round < 600; ++round, expected = expected * 3 + 1) {
    opencl::launch(built.kernel("run"), {queue, 1, 1}, one, out);
    if (round % 3 != 0) continue;
    ASSERT_THAT(read<unsigned>(out), ElementsAre(expected * 3 + 1));
  }
  EXPECT_THAT(placements(), testing::Contains(testing::AllOf(
                                testing::Field(&placement::settled, true),
                                testing::Field(&placement::timings, testing::SizeIs(3)))));
}

TEST_F(program, a_place_that_does_not_compile_is_skipped) {
  const opencl::program built{context, R"(
    int first(global const int* only_global) { return only_global[0]; }
    kernel void run(CONSTMEM_TABLE(int, t), global int* out) { *out += first(t); })"};
  const cl::Buffer out = buffer_of<int>({0});
  const table one{1};
  for (int round = 0; round < 30; ++round)
    opencl::launch(built.kernel("run"), {queue, 1}, one, out).wait();
  EXPECT_THAT(read<int>(out), ElementsAre(30));
}

TEST_F(program, a_build_error_has_the_log_with_the_users_line) {
  const auto broken = [&] {
    return opencl::program{context,
                           "kernel void run(CONSTMEM_TABLE(int, t)) {\n\n  misspelt = t[0];\n}", "",
                           "typedef int\nextra;\n"};
  };
  EXPECT_THAT(broken, fails_with<build_error>(":3:", "misspelt"));
}

TEST_F(program, source_reads_as_people_save_it) {
  const opencl::program built{
      context,
      "\xEF\xBB\xBF/* CONSTMEM_TABLE(int, no) { */ // caf\xC3\xA9\r\n"
      "kernel void run(CONSTMEM_TABLE(unsigned int, t), global int* out);\r\n"
      "__kernel __attribute__((reqd_work_group_size(1, 1, 1)))\r\nvoid run (\r\n"
      "\tCONSTMEM_TABLE ( unsigned int,\r\n t ), // ) {\r\n global int* out)\r\n{ *out = t[0]; }"};
  const cl::Buffer out = buffer_of<int>({0});
  opencl::launch(built.kernel("run"), {queue, 1, 1}, placed<place::shared>(table{9U}), out);
  EXPECT_THAT(read<int>(out), ElementsAre(9));
  EXPECT_THAT(([&] { return opencl::program{context, std::string_view{"\xFF\xFEk\0e\0", 6}}; }),
              fails_with("UTF-16"));
}

TEST_F(program, misuse_names_its_cause) {
  const opencl::program built{
      context,
      "kernel void run(CONSTMEM_TABLE(float, taps), global float* out) { *out = taps[0]; }"};
  const cl::Buffer out = buffer_of<float>({0});
  EXPECT_THAT([&] { return built.kernel("walk"); }, fails_with("no kernel named 'walk'"));
  EXPECT_THAT([&] { opencl::launch(built.kernel("run"), {queue, 1}, out, out); },
              fails_with("1 CONSTMEM_TABLE", "0 tables"));
  EXPECT_THAT([&] { opencl::launch(built.kernel("run"), {queue, 1}, table{1}, out); },
              fails_with("'taps' as float"));
  EXPECT_THAT([&] { opencl::launch(built.kernel("run"), {queue, 1}, table{1.0}, out); },
              fails_with("'taps' as float"));
}

TEST_F(program, is_built_again_when_any_input_changes_and_only_then) {
  const scratch_directory headers;
  const auto result = [&](const std::string& constant, const std::string& define, int value) {
    const opencl::program built{
        context,
        "#include \"part.h\"\nkernel void run(CONSTMEM_TABLE(int, t), global int* out) {"
        "  *out = PART + OPTION + t[0] + " +
            constant + "; }",
        "-I " + headers.path.string() + " -DOPTION=" + define};
    const cl::Buffer out = buffer_of<int>({0});
    opencl::prepare(built.kernel("run"), {queue, 1}, placed<place::baked>(table{value}), out);
    const std::size_t prepared = cache_entries();
    opencl::launch(built.kernel("run"), {queue, 1}, placed<place::baked>(table{value}), out);
    EXPECT_EQ(cache_entries(), prepared);
    return read<int>(out).at(0);
  };
  expect_a_rebuild_for_each_change(headers, result);
}

}  // namespace
}  // namespace constmem
