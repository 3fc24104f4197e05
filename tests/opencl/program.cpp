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
  const auto has_timed_both =
      testing::Contains(testing::Field(&placement::timings, testing::SizeIs(2)));
  int rounds = 0;
  // One slow timing on a busy host makes a risky place unaffordable, so the trials start again.
  do {
    retune();
    for (const int end = rounds + 40; rounds < end; ++rounds)
      opencl::launch(built.kernel("run"), {queue, 1}, either, either, either, out).wait();
  } while (rounds < 20'000 && !testing::Value(placements(), has_timed_both));
  EXPECT_THAT(read<int>(out), ElementsAre(3 * rounds));
  EXPECT_GT(opencl::usage(queue).spills, spills);
  EXPECT_THAT(placements(), has_timed_both);
  EXPECT_THAT([&] { opencl::launch(built.kernel("run"), {queue, 1}, fixed, fixed, fixed, out); },
              fails_with<capacity_error>("constant memory"));
}

TEST_F(program, a_choice_of_places_keeps_the_queues_order_and_settles) {
  const opencl::program built{
      context,
      "kernel void run(CONSTMEM_TABLE(int, t), global uint* out) { *out = *out * 3 + t[0]; }"};
  const cl::Buffer out = buffer_of<unsigned>({0});
  const table one{1};
  unsigned expected = 0;
  // A trial that waits for a compile counts as slow, and its next turn comes only after seconds.
  // PoCL compiles once more at a kernel's first enqueue.
  in_each_opencl_place([&](auto where) {
    opencl::launch(built.kernel("run"), {queue, 1, 1}, placed<where()>(table{0}), out).wait();
  });
  opencl::prepare(built.kernel("run"), {queue, 1, 1},
                  placed<place::constant, place::shared, place::global>(one), out);
  retune();
  // On a busy host a risky place becomes affordable only late.
  const auto goes_on = [](int round) {
    return round < 600 ||
           (round < 50'000 && std::ranges::none_of(placements(), &placement::settled));
  };
  for (int round = 0; goes_on(round); ++round, expected = expected * 3 + 1) {
    opencl::launch(built.kernel("run"), {queue, 1, 1},
                   placed<place::constant, place::shared, place::global>(one), out);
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
    opencl::launch(built.kernel("run"), {queue, 1},
                   placed<place::constant, place::shared, place::global>(one), out)
        .wait();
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

TEST_F(program, a_plain_table_is_never_tried_anywhere) {
  const opencl::program built{
      context, "kernel void run(CONSTMEM_TABLE(int, t), global int* out) { *out += t[0]; }"};
  const cl::Buffer out = buffer_of<int>({0});
  retune();
  const std::size_t entries = cache_entries();
  for (int round = 0; round < 100; ++round)
    opencl::launch(built.kernel("run"), {queue, 1}, table{1}, out).wait();
  EXPECT_THAT(read<int>(out), ElementsAre(100));
  EXPECT_THAT(placements(), testing::IsEmpty());
  EXPECT_EQ(cache_entries(), entries);
}

TEST_F(program, the_compiler_is_asked_for_a_tables_element_type) {
  const opencl::program built{context, R"(
    typedef long wide;
    typedef float real;
    #define INDEX unsigned int
    typedef struct { int a, b; } pair;
    kernel void run(CONSTMEM_TABLE(wide, w), CONSTMEM_TABLE(real, r), CONSTMEM_TABLE(INDEX, i), CONSTMEM_TABLE(pair, p), global int* out) {
      *out = w[0] + r[0] + i[0] + p[0].b;
    })"};
  const cl::Buffer out = buffer_of<int>({0});
  const auto run = [&](const auto&... tables) {
    opencl::launch(built.kernel("run"), {queue, 1}, tables..., out);
  };
  const table<std::array<int, 2>> pairs{std::array{0, 4000}};
  run(table{1L}, table{20.0F}, table{300U}, pairs);
  EXPECT_THAT(read<int>(out), ElementsAre(4321));
  EXPECT_THAT([&] { run(table{1}, table{20.0F}, table{300U}, pairs); }, fails_with("'w'", "int32"));
  EXPECT_THAT([&] { run(table{1.0}, table{20.0F}, table{300U}, pairs); },
              fails_with("'w'", "float64"));
  EXPECT_THAT([&] { run(table{1L}, table{20}, table{300U}, pairs); }, fails_with("'r'"));
  EXPECT_THAT([&] { run(table{1L}, table{20.0F}, table{3.0F}, pairs); }, fails_with("'i'"));
  EXPECT_THAT([&] { run(table{1L}, table{20.0F}, table{300U}, table{1}); }, fails_with("'p'"));
}

TEST_F(program, source_that_only_the_preprocessor_can_read_runs_in_every_place) {
  const opencl::program built{context, R"(
    #if 0
    It's prose (with CONSTMEM_TABLE(no, such) in it, and no end.
    #endif
    #define NAMED(type) run_##type
    kernel void NAMED(int)(
    #ifdef WIDE
        CONSTMEM_TABLE(no_such_type, t), CONSTMEM_TABLE(long, more),
    #else
        CONSTMEM_TABLE(int, t),
    #endif
        int at, global int* out) { *out = t[at]; })"};
  in_each_opencl_place([&](auto where) {
    const cl::Buffer out = buffer_of<int>({0});
    opencl::launch(built.kernel("run_int"), {queue, 1}, placed<where()>(table{3, 4}), known(1),
                   out);
    EXPECT_THAT(read<int>(out), ElementsAre(4));
  });
}

struct settings {
  int mode;
  int seed;
};

constexpr const char* with_settings = R"(
  typedef struct { int mode, seed; } settings;
  kernel void run(CONSTMEM_TABLE(int, t), CONSTMEM_TABLE(settings, given), const int count, float scale, global int* out) {
    int sum = given->seed;
    for (int k = 0; k < count; ++k) sum += given->mode * t[k % CONSTMEM_SIZE(t)];
    *out = sum * scale;
  })";

TEST_F(program, known_parts_cost_one_build_each_and_the_rest_none) {
  const opencl::program built{context, with_settings};
  const cl::Buffer out = buffer_of<int>({0});
  const auto builds_for = [&](const table<int>& values, settings given, int count, float scale,
                              int expected) {
    const std::size_t before = cache_entries();
    opencl::launch(built.kernel("run"), {queue, 1}, known_extents(values),
                   known<&settings::mode>(record{given}), known(count), known(scale), out);
    EXPECT_THAT(read<int>(out), ElementsAre(expected));
    return cache_entries() - before;
  };
  builds_for({1, 2}, {1, 0}, 3, 1, 4);
  EXPECT_EQ(builds_for({2, 2}, {1, 10}, 3, 1, 16), 0U);
  EXPECT_EQ(builds_for({2, 2, 5}, {1, 10}, 3, 1, 19), 1U);
  EXPECT_EQ(builds_for({2, 2, 5}, {2, 10}, 3, 1, 28), 1U);
  EXPECT_EQ(builds_for({2, 2, 5}, {2, 10}, 1, 1, 14), 1U);
  EXPECT_EQ(builds_for({2, 2, 5}, {2, 10}, 1, -2, -28), 1U);
}

TEST_F(program, tune_settles_and_later_changes_stay_right) {
  const opencl::program built{context, with_settings};
  const cl::Buffer out = buffer_of<int>({0});
  retune();
  opencl::tune(built.kernel("run"), {queue, 1, 1}, tuned(table{1, 2}), record{settings{1, 0}}, 3,
               1.0F, out);
  EXPECT_THAT(read<int>(out), ElementsAre(4));
  EXPECT_THAT(placements().at(0).timings, testing::SizeIs(testing::Ge(4U)));
  for (int round = 0; round < 300; ++round) {
    const int value = round / 100;
    opencl::launch(built.kernel("run"), {queue, 1, 1}, tuned(table{1, value}),
                   record{settings{1, round / 150}}, 3, 1.0F, out);
    ASSERT_THAT(read<int>(out), ElementsAre(2 + value + round / 150));
  }
}

TEST_F(program, stores_nothing_for_options_that_may_name_other_files) {
  const scratch_directory headers;
  for (const int part : {1, 2}) {
    const std::string forced =
        headers.write("forced.h", "#define PART " + std::to_string(part) + "\n");
    const std::size_t entries = cache_entries();
    std::optional<opencl::program> built;
    try {
      built.emplace(context,
                    "kernel void run(CONSTMEM_TABLE(int, t), global int* out) { *out = PART; }",
                    "-include " + forced);
    } catch (const build_error&) {
      GTEST_SKIP() << "this driver has no -include";
    }
    const cl::Buffer out = buffer_of<int>({0});
    opencl::launch(built->kernel("run"), {queue, 1}, known(table{1}), out);
    EXPECT_THAT(read<int>(out), ElementsAre(part));
    EXPECT_EQ(cache_entries(), entries);
  }
}

TEST_F(program, known_arguments_leave_a_kernel_with_barriers_right) {
  const opencl::program built{context, R"(
    kernel void run(CONSTMEM_TABLE(int, t), int first, int count, global uint* counts) {
      if (first < 0) { first = t[0]; count = first % 200 + 1; }
      bool bad = CONSTMEM_SIZE(t) != count;
      for (int i = get_local_id(0); i < count && !bad; i += get_local_size(0)) bad = t[i] != first + i;
      local int any_bad;
      if (get_local_id(0) == 0) any_bad = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (bad) atomic_inc(&any_bad);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) { atomic_inc(counts); if (any_bad) atomic_inc(counts + 1); }
    })"};
  const cl::Buffer counts = buffer_of<int>({0, 0});
  const table values{5, 6, 7};
  const auto run = [&](const auto&... arguments) {
    opencl::launch(built.kernel("run"), {queue, 32, 32}, arguments..., counts).wait();
  };
  run(values, 5, known(3));
  run(known_extents(values), known(5), known(3));
  run(known(values), 5, known(3));
  run(placed<place::shared>(known_extents(values)), 5, known(3));
  run(placed<place::constant>(known_extents(values)), 5, known(3));
  EXPECT_THAT(read<int>(counts), ElementsAre(5, 0));
}

TEST_F(program, arguments_that_are_compiled_in_may_have_padding_and_any_alignment) {
  struct padded {
    char tag;
    cl_long value;
  };
  const opencl::program built{context, R"(
    typedef struct { char tag; long value; } padded;
    typedef struct { char each[7]; } letters;
    kernel void run(CONSTMEM_TABLE(int, t), const float3 v, padded p, letters l, short s, global int* out) {
      *out = t[0] + v.z + p.tag + p.value + l.each[t[0]] + s;
    })"};
  const cl::Buffer out = buffer_of<int>({0});
  const padded mixed{1, 4000};
  const std::array<char, 7> letters{0, 0, 0, 0, 0, 0, 100};
  opencl::launch(built.kernel("run"), {queue, 1}, table{6}, known(cl_float3{{0, 0, 20, 9}}),
                 known(mixed), known(letters), known(short{-7}), out);
  EXPECT_THAT(read<int>(out), ElementsAre(4120));
  opencl::tune(built.kernel("run"), {queue, 1}, tuned(table{6}), cl_float3{{0, 0, 30, 9}}, mixed,
               letters, short{-7}, out);
  EXPECT_THAT(read<int>(out), ElementsAre(4130));
}

TEST_F(program, a_source_with_variables_is_never_built_twice) {
  const cl::Buffer out = buffer_of<int>({0});
  const auto counting_with = [&](const std::string& counter) {
    return opencl::program{
        context,
        counter +
            "kernel void run(CONSTMEM_TABLE(int, t), global int* out) { *out = count(t[0]); }",
        "-cl-std=CL2.0"}
        .kernel("run");
  };
  for (const char* counter : {"global int total; int count(int k) { return total += k; }",
                              "int count(int k) { static int total; return total += k; }"}) {
    std::optional<opencl::program::kernel_ref> kernel;
    try {
      kernel = counting_with(counter);
    } catch (const build_error&) {
      GTEST_SKIP() << "this driver has no such variables";
    }
    retune();
    opencl::tune(*kernel, {queue, 1}, tuned(table{1}), out);
    EXPECT_THAT(placements().at(0).candidates.at(1).outcome, testing::HasSubstr("not share"));
    EXPECT_THAT([&] { opencl::launch(*kernel, {queue, 1}, known(table{1}), out); },
                fails_with<build_error>("must be plain"));
  }
  opencl::launch(
      counting_with("constant int factors[] = {1, 5}; int count(int k) { return factors[k]; }"),
      {queue, 1}, known(table{1}), out);
  EXPECT_THAT(read<int>(out), ElementsAre(5));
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
