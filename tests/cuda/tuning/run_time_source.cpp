// What is built from the source of a `jit::program`.

#include "cuda/tuning/link_jobs.hpp"

namespace compilers_test {
namespace {

/// A function named `run`, matched with these arguments.
template <class... Arguments>
backend::jit_call call_of(const backend::jit_source& source) {
  backend::jit_call call{"run", {}, {}, architecture, source.compile_plain("run", architecture)};
  call.arguments = backend::match_arguments("run", call.plain.parameters,
                                            std::array{detail::type_of<Arguments>()...});
  return call;
}

template <class... Arguments>
backend::machine_code bake(const std::string& text, const table<float>& terms = table{1.0F},
                           const std::vector<std::string>& flags = {}) {
  // NVRTC itself cannot put a quote into debug information.
  const backend::jit_source source{text, {flags}, flags.empty() ? "my \"file\".cu" : "file.cu"};
  const backend::jit_call call = call_of<Arguments...>(source);
  return backend::lto_source{{&source.tools(), {}, false, architecture, {0}},
                             [&] { return source.compile_lto(call); }}
      .build(as_asked(place::baked, terms));
}

TEST(run_time_source, folds_the_values_into_instructions) {
  const table<float> terms = many_terms();
  const std::string source = R"(
    #include <cuda/std/span>
    extern "C" __global__ void run(cuda::std::span<const float, 64> terms, float* x) {
      float sum = 0;
      for (const float term : terms) sum = sum * *x + term;
      *x = sum;
    })";
  expect_folded(bake<table<float>, float*>(source, terms).image, terms);
  const backend::jit_call call = call_of<table<float>, float*>({source, {}, "my \"file\".cu"});
  EXPECT_THAT(call.plain.parameters[0].view.extents, testing::ElementsAre(64, -1, -1, -1, -1));
  EXPECT_TRUE(backend::takes_directly(call.plain.parameters[0], call.arguments[0]));
}

TEST(run_time_source, gets_the_real_span_only_if_it_needs_more_than_the_light_one) {
  const auto type_of_span = [](const std::string& body) {
    const std::string text =
        "#include <cuda/std/span>\n__global__ void run(cuda::std::span<const float> t, float* x) "
        "{" +
        body + "}";
    const backend::jit_call call = call_of<table<float>, float*>({text, {}, "file.cu"});
    EXPECT_TRUE(backend::takes_directly(call.plain.parameters[0], call.arguments[0]));
    return call.plain.parameters[0].name;
  };
  EXPECT_THAT(type_of_span("*x = t.subspan(1).back();"), testing::StartsWith("cuda::std::span<"));
  EXPECT_THAT(type_of_span("*x = *t.rbegin();"), testing::StartsWith("cuda::std::__"));
  EXPECT_THAT([&] { type_of_span("t.misspelt();"); }, fails_with("(2)", "misspelt"));
}

TEST(run_time_source, compiles_for_every_place_that_does_not_bake) {
  using everywhere =
      decltype(placed<place::constant, place::parameter, place::shared, place::global>(
          table{1.0F}));
  const backend::jit_source source{
      "__device__ void run(const float* t) { printf(\"%f\", t[0]); }", {}, "file.cu"};
  const backend::jit_call call = call_of<everywhere>(source);
  const backend::machine_code code = source.compile_entries(call);
  EXPECT_EQ(code.entries.size(), detail::plan_entry(call.arguments.data(), 1).variants.count);
  EXPECT_EQ(source.compile_entries(call).image, code.image);
  EXPECT_THAT(call.plain.code.entries, testing::IsEmpty());
}

TEST(run_time_source, takes_the_options_that_nvrtc_takes) {
  const std::string text =
      "__device__ int calls;\n__global__ void __cluster_dims__(2) run(const Element* t) { calls += "
      "t[0] "
      "* taps; }";
  using flags = std::vector<std::string>;
  for (flags given : {flags{"-G"}, flags{"-std=c++11"}, flags{"--std=c++17", "-default-device"},
                      flags{"-arch=compute_90"},
                      flags{"--gpu-architecture=sm_90a", "-lineinfo", "-fmad=false"}}) {
    SCOPED_TRACE(given.front());
    given.insert(given.end(), {"-DElement=float", "--define-macro=taps=3"});
    const backend::jit_source source{text, {given}, "file.cu"};
    const backend::jit_call call = call_of<decltype(placed<place::shared>(table{1.0F}))>(source);
    EXPECT_THAT(call.plain.clusters, HasSubstr(".reqnctapercluster 2"));
    EXPECT_THAT(source.compile_entries(call).variables, testing::SizeIs(1));
    EXPECT_THAT(bake<table<float>>(text, table{1.0F}, given).variables, testing::SizeIs(1));
  }
}

TEST(run_time_source, errors_have_the_log_with_the_users_line) {
  EXPECT_THAT([] { bake<table<float>>("\n\n__device__ void run(const float*) { misspelt(); }"); },
              fails_with<constmem::build_error>("file\".cu(3)", "misspelt"));
}

TEST(run_time_source, may_have_any_line_endings) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string source;
    for (const char* line : {"// A comment.", "#define NAME \\", "run",
                             "__device__ void NAME(const float*) { misspelt(); }"}) {
      source += line + end;
    }
    EXPECT_THAT([&] { bake<table<float>>(source); }, fails_with("(4)", "misspelt"));
  }
}

TEST(run_time_source, arguments_that_do_not_match_are_named) {
  const std::string source =
      "typedef float real; __device__ void run(const real* t, float* out) { *out = t[0]; }";
  EXPECT_THAT([&] { bake<table<float>>(source); }, fails_with("one argument for each parameter"));
  EXPECT_THAT(([&] { bake<table<int>, float*>(source); }), fails_with("element type"));
  EXPECT_THAT(([&] { bake<table<double>, float*>(source); }),
              fails_with("argument 1", "element type", "float64"));
  EXPECT_THAT(([&] { bake<table<float>, double>(source); }),
              fails_with("argument 2", "argument's type"));
}

TEST(run_time_source, has_the_same_names_for_its_variables_in_every_build) {
  const std::string text = R"(
    __constant__ int fixed[] = {1, 5, 2};
    namespace { __device__ int total; }
    namespace named { static __device__ int other = 5; }
    __global__ void run(const float*, int* at) { static int own; *at = fixed[*at] + sin(1.0 * *at) + ++total + ++named::other + ++own; })";
  std::vector<std::string> plain =
      call_of<table<float>, int*>({text, {}, "my \"file\".cu"}).plain.variables;
  std::vector<std::string> baked;
  for (const auto& each : bake<table<float>, int*>(text).variables)
    baked.push_back(backend::lasting_name(each.name));
  for (std::string& each : plain) each = backend::lasting_name(each);
  EXPECT_THAT(plain, testing::SizeIs(4));
  EXPECT_THAT(baked, testing::UnorderedElementsAreArray(plain));
}

TEST(run_time_source, has_a_key_that_follows_includes_however_the_folder_is_spelled) {
  const scratch_directory folder;
  const std::string path = folder.path;
  using flags = std::vector<std::string>;
  for (const flags& given :
       {flags{"-I" + path}, flags{"-I", path}, flags{"-I=" + path}, flags{" -I " + path},
        flags{"--include-path=" + path}, flags{"-include=" + path + "/part.h"},
        flags{"--pre-include", path + "/part.h"}}) {
    const auto identity = [&](const char* part) {
      folder.write("part.h", part);
      return backend::jit_source{"#include <part.h>", {given}, "file.cu"}.identity();
    };
    EXPECT_EQ(identity("1"), identity("1")) << given.front();
    EXPECT_NE(identity("1"), identity("2")) << given.front();
  }
}

TEST(run_time_source, describes_the_symbols_that_are_bound) {
  const backend::jit_source source{
      "namespace n { static __constant__ short grid[2][5]; } const __constant__ int fixed = 1;\n"
      "__global__ void run(int* x) { *x = n::grid[1][*x]; }",
      {},
      "file.cu"};
  const backend::jit_function_code code = source.compile_plain("run", architecture, {"n::grid"});
  const detail::parameter& grid = code.symbol_types.at(0);
  EXPECT_THAT(grid.view.extents, testing::ElementsAre(2, 5, -1, -1, -1));
  EXPECT_EQ(grid.type.bytes, 20U);
  EXPECT_THAT(code.variables, testing::Contains(code.symbols.at(0)));
  EXPECT_NO_THROW(backend::match_symbol("grid", grid, detail::type_of<table<short, 2>>()));
  EXPECT_THAT([&] { backend::match_symbol("grid", grid, detail::type_of<table<float>>()); },
              fails_with("grid", "float32"));
  EXPECT_THAT([&] { return source.compile_plain("run", architecture, {"fixed"}); },
              fails_with("remove the const"));
}

TEST(run_time_source, is_not_built_apart_from_the_functions_whose_addresses_it_shares) {
  const auto with = [](const std::string& body) {
    return R"(
      struct shape { __device__ virtual float area(float) const = 0; };
      struct disc : shape { __device__ float area(float r) const override { return 3 * r * r; } };
      struct square : shape { __device__ float area(float a) const override { return a * a; } };
      __device__ __noinline__ float sine(float x) { return __sinf(x); }
      __device__ __noinline__ float cosine(float x) { return __cosf(x); }
      __device__ __noinline__ float depth(shape** all, int n) { return n == 0 ? all[0]->area(1) : sine(depth(all, n - 1)); }
      __device__ float (*waves[])(float) = {sine, cosine};
      __global__ void other(float* x) { *x = waves[threadIdx.x](*x); }
      __global__ void run(const float* t, float* x) { shape** all = (shape**)x; )" +
           body + "}";
  };
  for (const char* body :
       {"*x = all[1]->area(*t);", "all[0] = new disc;", "*x = waves[threadIdx.x](*t);",
        "*x = depth(all, threadIdx.x);", "(*(void (**)())x)();", "*(float (**)(float))x = sine;"}) {
    SCOPED_TRACE(body);
    const backend::jit_source source{with(body), {}, "file.cu"};
    const backend::jit_call call = call_of<table<float>, float*>(source);
    EXPECT_TRUE(call.plain.shares_functions);
    EXPECT_THAT([&] { return source.compile_entries(call); }, fails_with("function's address"));
    EXPECT_THAT(([&] { bake<table<float>, float*>(with(body)); }),
                fails_with("function's address"));
  }
  for (const char* body :
       {"*x = sine(*t);", "float (*own[])(float) = {sine, cosine}; *x = own[threadIdx.x](*t);",
        "disc d; square s; shape* own[] = {&d, &s}; *x = own[threadIdx.x]->area(*t);"}) {
    SCOPED_TRACE(body);
    const backend::jit_source source{with(body), {}, "file.cu"};
    EXPECT_FALSE((call_of<table<float>, float*>(source).plain.shares_functions));
    EXPECT_NO_THROW((bake<table<float>, float*>(with(body))));
  }
}

TEST(run_time_source, is_not_built_around_a_copy_of_a_tensor_map) {
  struct alignas(64) pair_of_maps {
    std::array<char, 256> bytes;
  };
  const auto bake_with = [](const std::string& body) {
    bake<table<float>, pair_of_maps>(R"(
      struct alignas(64) descriptor { long long words[16]; };
      struct pair_of_maps { descriptor first, second; };
      __global__ void run(const float* t, const __grid_constant__ pair_of_maps maps) {)" +
                                     body + "}");
  };
  EXPECT_THAT([&] { bake_with(R"(asm("prefetch.tensormap [%0];" :: "l"(&maps.second));)"); },
              fails_with("CUtensorMap"));
  EXPECT_NO_THROW(bake_with(R"(printf("%lld", maps.second.words[1]);)"));
}

}  // namespace
}  // namespace compilers_test
