// NVRTC and nvJitLink need no GPU, so these tests run anywhere.

#include <constmem/constmem.cuh>

#include <sstream>

#include "cuda/compile/baking.hpp"
#include "cuda/compile/jit_source.hpp"
#include "cuda/modules/files.hpp"
#include "support/errors.hpp"

namespace compilers_test {

namespace backend = constmem::detail::cuda;
using constmem::place;
using constmem::table;
using cuda::std::span;

constexpr int architecture = 90;
constexpr auto all_baked = static_cast<constmem::detail::place_list>(place::baked);

__device__ int counter;
__constant__ float coefficient;

__device__ void polynomial(span<const float> terms, float* x) {
  float sum = 0;
  for (const float term : terms) sum = sum * *x + term;
  *x = sum;
}

static __device__ void counting(span<const float> terms, float* /*x*/) {
  atomicAdd(&counter, static_cast<int>(terms[0]));
}

namespace {
__device__ void scaling(span<const float> terms, float* x) { *x = coefficient * terms[0]; }
}  // namespace

/// Never called: it only makes the entries exist.
void instantiate(const table<float>& terms) {
  const auto baked = constmem::placed<place::baked>(terms);
  constmem::launch<polynomial>({1, 1}, baked, nullptr);
  constmem::launch<counting>({1, 1}, baked, nullptr);
  constmem::launch<scaling>({1, 1}, baked, nullptr);
}

/// With no driver to ask, the entry's name is taken from the file's own LTO object.
backend::file_baker baker_for(const std::string& function) {
  std::string entry;
  backend::visit_files(nullptr, [&](const constmem::detail::source_file& file) {
    std::istringstream object{std::string{file.lto_begin, file.lto_end}};
    while (std::getline(object, entry, '\0')) {
      const bool is_kernel =
          entry.starts_with("__nv_static_") ||
          (entry.starts_with("_ZN8constmem6detail5entry") && function == "polynomial");
      if (is_kernel && entry.find("6detail5entry") != std::string::npos &&
          entry.find(function) != std::string::npos)
        return true;
    }
    return false;
  });
  return {entry, nullptr, architecture};
}

/// 64 different values, none of which a cubin would hold by chance.
table<float> many_terms() {
  std::vector<float> terms(64);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = 1.0F / static_cast<float>(1001 + 2 * i);
  return table{terms};
}

/// Folded values lie in 16-byte instructions; as data they would lie side by side.
void expect_folded(const std::string& cubin, const table<float>& terms) {
  const constmem::snapshot<float> values = terms.values();
  const auto bytes = [&](std::size_t first, std::size_t count) {
    return std::string{reinterpret_cast<const char*>(&values[first]), count * sizeof(float)};
  };
  for (std::size_t i = 0; i + 1 < values.size(); ++i) {
    EXPECT_NE(cubin.find(bytes(i, 1)), std::string::npos) << i;
    EXPECT_EQ(cubin.find(bytes(i, 2)), std::string::npos) << i;
  }
}

TEST(lto_baking, folds_the_values_into_instructions) {
  const table<float> terms = many_terms();
  expect_folded(baker_for("polynomial").bake(all_baked, {{terms.snapshot()}}).cubin, terms);
}

TEST(lto_baking, names_a_variable_that_would_be_duplicated) {
  const std::array tables{table{2.0F}.snapshot()};
  EXPECT_THAT([&] { return baker_for("counting").bake(all_baked, tables); },
              fails_with("'compilers_test::counter'"));
  EXPECT_THAT([&] { return baker_for("scaling").bake(all_baked, tables); },
              fails_with("'compilers_test::coefficient'"));
}

template <class... Arguments>
backend::machine_code build(const std::string& source, const table<float>& terms = table{1.0F}) {
  const backend::jit_call call{
      "run", {}, {constmem::detail::describe<Arguments>()...}, architecture};
  const constmem::detail::variant_plan plan{place::baked, all_baked, 0};
  return backend::jit_source{source, {}, "my \"file\".cu"}.bake(call, plan, {{terms.snapshot()}});
}

TEST(run_time_source, folds_the_values_into_instructions) {
  const table<float> terms = many_terms();
  const backend::machine_code code = build<table<float>, float*>(R"(
    #include <cuda/std/span>
    extern "C" __global__ void run(cuda::std::span<const float, 64> terms, float* x) {
      float sum = 0;
      for (const float term : terms) sum = sum * *x + term;
      *x = sum;
    })",
                                                                 terms);
  expect_folded(code.cubin, terms);
  EXPECT_THAT(code.static_extents, testing::ElementsAre(-1, -1, -1, -1, -1, 64, 0));
}

TEST(run_time_source, compiles_for_every_place_that_does_not_bake) {
  const auto everywhere =
      constmem::placed<place::constant, place::parameter, place::shared, place::global>(
          table{1.0F});
  const backend::jit_call call{
      "run", {}, {constmem::detail::describe<decltype(everywhere)>()}, architecture};
  const auto plans = constmem::detail::plan_variants(&call.arguments.front().places, 1);
  const backend::jit_source source{
      "__device__ void run(const float* t) { printf(\"%f\", t[0]); }", {}, "file.cu"};
  const backend::machine_code code = source.build(call, plans);
  EXPECT_EQ(backend::machine_code::parse(code.serialize()).entries.size(),
            static_cast<std::size_t>(plans.count));
  EXPECT_EQ(backend::machine_code::parse(code.serialize()).cubin, code.cubin);
  EXPECT_THAT(code.static_extents, testing::ElementsAre(-1, -1, -1, -1, -1, -1, 0));
}

TEST(run_time_source, errors_have_the_log_with_the_users_line) {
  EXPECT_THAT([] { build<table<float>>("\n\n__device__ void run(const float*) { misspelt(); }"); },
              fails_with<constmem::build_error>("file\".cu(3)", "misspelt"));
}

TEST(run_time_source, may_have_any_line_endings) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string source;
    for (const char* line : {"// A comment.", "#define NAME \\", "run",
                             "__device__ void NAME(const float*) { misspelt(); }"}) {
      source += line + end;
    }
    EXPECT_THAT([&] { build<table<float>>(source); }, fails_with("(4)", "misspelt"));
  }
}

TEST(run_time_source, arguments_that_do_not_match_are_named) {
  const std::string source = "__device__ void run(const float* t, float* out) { *out = t[0]; }";
  EXPECT_THAT([&] { build<table<float>>(source); }, fails_with("one argument for each parameter"));
  EXPECT_THAT(([&] { build<table<int>, float*>(source); }), fails_with("element type"));
  EXPECT_THAT(([&] { build<table<float>, double>(source); }), fails_with("argument's type"));
}

TEST(run_time_source, may_have_constant_variables_but_none_that_change) {
  const auto with = [](const std::string& variable, const std::string& use) {
    return [=] {
      build<table<float>, int*>(variable + ";\n__device__ void run(const float*, int* at) { " +
                                use + "; }");
    };
  };
  EXPECT_NO_THROW(
      with("__constant__ int fixed[] = {1, 5, 2}", "*at = fixed[*at] + sin(1.0 * *at)")());
  EXPECT_THAT(with("__device__ int total", "*at = ++total"), fails_with("'total'"));
  EXPECT_THAT(with("__device__ int total = 5", "*at = ++total"), fails_with("'total'"));
}

}  // namespace compilers_test
