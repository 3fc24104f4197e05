// NVRTC and nvJitLink need no GPU, so these tests run anywhere. They look at what is built.

#include <constmem/constmem.cuh>
#include <constmem/cuda/jit.hpp>

#include <sstream>

#include "cuda/compile/jit_source.hpp"
#include "cuda/modules/files.hpp"
#include "support/errors.hpp"
#include "support/scratch_directory.hpp"
#include "tuning/proposals.hpp"

namespace compilers_test {

namespace detail = constmem::detail;
namespace backend = detail::cuda;
using constmem::bind;
using constmem::known;
using constmem::known_extents;
using constmem::place;
using constmem::placed;
using constmem::table;
using constmem::tuned;
using cuda::std::span;
using testing::HasSubstr;
using testing::Not;

constexpr int architecture = 90;

__device__ int counter;
__constant__ float coefficient;
static __device__ int seeded[3] = {4, 5, 6};

__device__ void polynomial(span<const float> terms, float* x) {
  float sum = 0;
  for (const float term : terms) sum = sum * *x + term;
  *x = sum;
}

static __device__ void counting(span<const float> terms, float* /*x*/) {
  atomicAdd(&counter, static_cast<int>(terms[0]) + seeded[threadIdx.x]++);
}

namespace {
__device__ void scaling(span<const float> terms, float* x) { *x = coefficient * terms[0]; }
}  // namespace

__device__ void by_ldg(span<const float> terms, float* x) { *x = __ldg(&terms[1]); }
__device__ void stores_address(span<const float> terms, float* x) {
  *reinterpret_cast<const float**>(x) = terms.data();
}
__device__ void assumes_global(span<const float> terms, float* x) {
  const bool is_global = __isGlobal(terms.data()) != 0;
  __builtin_assume(is_global);
  *x = terms[0];
}
__device__ void by_bulk_copy([[maybe_unused]] span<const float> terms, float* /*x*/) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%0], 16, [%1];" ::
          "l"(terms.data()),
      "r"(threadIdx.x)
      : "memory");
#endif
}
__device__ void at_random(span<const float> terms, float* x) {
  x[threadIdx.x] = terms[static_cast<int>(x[threadIdx.x])];
}
__device__ void sized_shared(span<const float> terms, float* x) {
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  x[bytes] = terms[0];
}
__device__ void which_architecture(span<const float> /*terms*/, [[maybe_unused]] float* x) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<int*>(x) = 1'000'000 + __CUDA_ARCH__;
#endif
}

__device__ void tiled(cuda::std::mdspan<const float, cuda::std::dextents<int, 2>> taps, float* x) {
  __shared__ float tile[256];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  float sums[8] = {};
  for (int row = 0; row < taps.extent(0); ++row) {
    for (int column = 0; column < taps.extent(1); ++column) {
      for (int k = 0; k < 8; ++k)
        sums[k] += taps(row, column) * tile[threadIdx.x + row + column + k];
    }
  }
  for (int k = 0; k < 8; ++k) x[k] = sums[k];
}

struct options {
  bool is_quiet;
  bool uses_sine;
  int steps;
  unsigned seed;
};

struct model {
  options modes;
  constmem::vector<float> terms;
};

__device__ void simulate(const options& given, float* x, int rounds) {
  float state[4] = {x[0], x[1], x[2], x[3]};
  __syncthreads();
  for (int round = 0; round < rounds; ++round) {
    for (int step = 0; step < given.steps; ++step) state[step % 4] *= state[(step + 1) % 4];
    if (given.uses_sine) state[round % 4] = __sinf(state[0]);
    atomicAdd(x, state[3]);
  }
  *x = state[0] + static_cast<float>(given.seed);
}

__device__ void with_vector(const model& given, float* x) {
  simulate(given.modes, x, 3);
  for (const float term : given.terms) *x = *x * term + 1;
}

__constant__ options c_options;
__constant__ float c_terms[64];

__device__ __noinline__ float bend(float x) { return c_options.uses_sine ? __sinf(x) : x; }

extern "C" __global__ void by_name(float* x, int width) {
  float state[16];
  for (int k = 0; k < width; ++k) state[k] = x[k];
  for (int step = 0; step < c_options.steps; ++step) state[step % width] *= c_terms[step];
  float sum = static_cast<float>(c_options.seed);
  for (int k = 0; k < width; ++k) sum = sum * 3 + state[k];
  *x = bend(sum);
}

extern "C" __global__ void by_name_at_random(float* x) {
  x[threadIdx.x] = c_terms[static_cast<int>(x[threadIdx.x])] + static_cast<float>(c_options.seed);
}

template <auto... Functions>
void launch_each(const table<float>& terms) {
  (constmem::launch<Functions>({1, 1}, tuned(terms), nullptr), ...);
}

/// Never called: it only makes the entries exist.
void instantiate(const table<float>& terms, const constmem::record<options>& given) {
  launch_each<polynomial, counting, scaling, by_ldg, stores_address, assumes_global, by_bulk_copy,
              at_random, sized_shared, which_architecture>(terms);
  constmem::launch<simulate>({1, 1}, tuned(given), nullptr, 1);
  constmem::launch<tiled>({1, 1}, tuned(table<float, 2>{}), nullptr);
  constmem::launch<with_vector>({1, 1}, tuned(constmem::record<model>{}), nullptr);
}

/// With no driver to ask, the entry's name is taken from the file's own LTO object.
backend::lto_code code_of(const std::string& function) {
  backend::lto_code code;
  backend::visit_files(nullptr, [&](const detail::source_file& file) {
    const std::string bytes{file.lto_begin, file.lto_end};
    std::istringstream object{bytes};
    for (std::string name; std::getline(object, name, '\0');) {
      if (!name.starts_with("_ZN8constmem5entryI") && !name.starts_with("__nv_static_")) continue;
      if (name.find(function) == std::string::npos || name.find("5entryI") == std::string::npos)
        continue;
      if (name.find("DpKN") != std::string::npos) continue;  // A host stub keeps the `const`.
      code = {backend::link_input::object,
              {bytes},
              backend::lto_code::find_entry(bytes, name).value(),
              backend::lto_code::floating_point_options(bytes)};
    }
    return true;
  });
  return code;
}

backend::lto_source source_of(const std::string& function) {
  return {{&backend::toolkit::in({}), {}, false, architecture, {0}},
          [=] { return code_of(function); }};
}

/// Calls `use` with the description of a launch of 64 threads.
template <class Use, class... Arguments>
auto with_launch(Use use, const Arguments&... arguments) {
  detail::argument_list<sizeof...(Arguments), sizeof...(Arguments)> list;
  (detail::add_as_is(list, arguments), ...);
  (detail::add_if_bound(list, arguments), ...);
  detail::described_launch launch{list.describe(detail::launch_mode::launch)};
  launch.block = {64, 1, 1};
  return use(launch);
}

/// The job for what the arguments ask for, with the first table in `where`.
template <class... Arguments>
backend::link_job as_asked(place where, const Arguments&... arguments) {
  return with_launch(
      [&](const auto& launch) {
        return backend::link_job{detail::candidate::as_asked({{where}}, launch), launch};
      },
      arguments...);
}

/// The job for the selector's proposal in `where`.
template <class... Arguments>
backend::link_job proposed(place where, const Arguments&... arguments) {
  return with_launch(
      [&](const auto& launch) {
        for (const detail::candidate& each :
             detail::first_proposals(launch, facts_of(launch), ~0U)) {
          if (each.places[0] == where) return backend::link_job{each, launch};
        }
        throw std::logic_error{"it was not proposed"};
      },
      arguments...);
}

constexpr float* pointer = nullptr;

/// Different values, none of which a cubin would hold by chance.
table<float> many_terms(std::size_t count = 64) {
  std::vector<float> terms(count);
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

TEST(lto_code, folds_baked_values_into_instructions) {
  const table<float> terms = many_terms();
  expect_folded(source_of("polynomial").build(as_asked(place::baked, terms, pointer)).image, terms);
}

TEST(lto_code, with_known_extents_has_no_loop_and_an_exact_parameter_size_in_every_place) {
  backend::lto_source source = source_of("polynomial");
  const table<float> terms = many_terms(300);
  using pair = std::pair<place, const char*>;
  for (const auto& [where, load] :
       {pair{place::global, "ld.global"}, pair{place::parameter, "ld.param.v4"},
        pair{place::constant, "ld.const"}, pair{place::shared, "ld.shared"}}) {
    const std::string ptx = source.fold(as_asked(where, known_extents(terms), pointer)).image;
    EXPECT_THAT(ptx, HasSubstr(load));
    EXPECT_THAT(ptx, HasSubstr(where == place::parameter ? "[1200]" : "_param_5[16]"));
    EXPECT_EQ(ptx.find("bra") == std::string::npos, where != place::shared);
    EXPECT_EQ(ptx.find("arena") != std::string::npos, where == place::constant);
    EXPECT_FALSE(source.build(proposed(where, tuned(terms), pointer)).is_risky);
  }
}

TEST(lto_code, folds_known_members_and_arguments_and_leaves_the_rest) {
  backend::lto_source source = source_of("simulate");
  const constmem::record<options> given{{true, false, 6, 77}};
  const auto some = known<&options::uses_sine, &options::steps>(given);
  for (const place where : {place::global, place::constant, place::parameter}) {
    const std::string ptx = source.fold(as_asked(where, some, pointer, known(3))).image;
    SCOPED_TRACE(constmem::name_of(where));
    EXPECT_THAT(ptx, testing::AllOf(Not(HasSubstr("sin.")), Not(HasSubstr("bra")),
                                    Not(HasSubstr(".local"))));
    EXPECT_THAT(ptx, HasSubstr("cvt.rn.f32.u32")) << "the seed is read";
  }
  EXPECT_THAT(source.fold(as_asked(place::global, given, pointer, known(3))).image,
              HasSubstr("sin."));

  const constmem::record<model> nested{{given.value(), {1.0F, 2.0F}}};
  EXPECT_THAT(
      source_of("with_vector").fold(proposed(place::constant, tuned(nested), pointer)).image,
      Not(HasSubstr("sin.")));
}

TEST(lto_code, takes_the_addresses_of_the_files_variables_from_a_list) {
  const auto shared = [](const char* function) {
    std::vector<std::string> names;
    for (const auto& each :
         source_of(function).build(as_asked(place::baked, table{2.0F}, pointer)).variables) {
      names.push_back(backend::users_name(each.name) + (each.has_copy ? " with its values" : ""));
    }
    return names;
  };
  EXPECT_THAT(shared("counting"),
              testing::UnorderedElementsAre("compilers_test::counter",
                                            "compilers_test::seeded with its values"));
  EXPECT_THAT(shared("scaling"), testing::ElementsAre("compilers_test::coefficient"));
  EXPECT_THAT(shared("polynomial"), testing::IsEmpty());
  // The arena is still read as constant memory, and the user's variable no longer.
  const backend::link_job mixed = as_asked(place::constant, known_extents(table{2.0F}), pointer);
  EXPECT_THAT(source_of("scaling").fold(mixed).image,
              testing::AllOf(HasSubstr("ld.const.f32"), HasSubstr("ld.global.nc.f32")));
  EXPECT_NO_THROW(source_of("scaling").build(mixed));
}

/// The PTX or the cubin of a `__global__` kernel that is given `c_options` and `c_terms`.
template <class... Arguments>
std::string with_symbols(const char* kernel, bool assembles, const Arguments&... arguments) {
  backend::lto_code code = code_of("polynomial");
  code.entry = backend::lto_code::find_entry(code.inputs.front(), kernel).value_or("");
  code.has_hooks = false;
  backend::lto_source source{{&backend::toolkit::in({}),
                              {},
                              false,
                              architecture,
                              {},
                              {"_ZN14compilers_test9c_optionsE", "_ZN14compilers_test7c_termsE"}},
                             [&] { return code; }};
  const backend::link_job job = with_launch(
      [](const auto& launch) {
        return backend::link_job{
            detail::candidate::as_asked({{place::constant, place::baked}}, launch), launch};
      },
      arguments...);
  return (assembles ? source.build(job) : source.fold(job)).image;
}

TEST(bound_symbols, and_known_arguments_fold_into_an_unedited_kernel_and_its_helpers) {
  const options given{false, false, 0x123, 77};
  const auto some = bind(c_options, known<&options::uses_sine, &options::steps>(given));
  const auto terms = bind(c_terms, known(many_terms()));
  const std::string ptx = with_symbols("by_name", false, pointer, known(4), some, terms);
  using testing::ContainsRegex;
  EXPECT_THAT(ptx, ContainsRegex("c_optionsE\\+4\\]; mov.b32 %r[0-9]+, 0x123;"));
  EXPECT_THAT(ptx, ContainsRegex("c_optionsE\\+1\\]; mov.b16 %rs[0-9]+, 0x0;"));
  EXPECT_THAT(ptx, ContainsRegex("by_name_param_1\\]; mov.b32 %r[0-9]+, 0x4;"));
  EXPECT_THAT(ptx, ContainsRegex("c_optionsE\\+8\\];\n")) << "the seed is read";
  EXPECT_THAT(ptx, Not(HasSubstr("ld.global.nc.f32")));
  EXPECT_NO_THROW(with_symbols("by_name", true, pointer, known(4), some, terms));
}

TEST(bound_symbols, that_are_baked_and_read_at_random_move_to_global_memory_alone) {
  const auto as_it_is = constmem::bind(c_options, options{});
  const auto terms = bind(c_terms, known(many_terms()));
  EXPECT_THAT(with_symbols("by_name_at_random", false, pointer, as_it_is, terms),
              testing::AllOf(HasSubstr(".global .align 16 .b8 _ZN14compilers_test7c_termsE[256] ="),
                             HasSubstr("ld.global.nc.f32"), HasSubstr("ld.const.u32")));
  EXPECT_NO_THROW(with_symbols("by_name_at_random", true, pointer, as_it_is, terms));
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

TEST(toolkit, for_a_gpu_that_it_does_not_know_stops_at_ptx) {
  const backend::toolkit& tools = backend::toolkit::in({});
  EXPECT_TRUE(tools.target_for(990).stops_at_ptx);
  EXPECT_THAT(
      backend::lto_source({&tools, {}, false, 990, {0}}, [] { return code_of("polynomial"); })
          .build(as_asked(place::baked, table{1.0F}, pointer))
          .image,
      HasSubstr(" .entry "));
}

TEST(toolkit, is_the_applications_own_if_that_is_newer) {
  const scratch_directory root;
  std::filesystem::create_directory(root.path / "lib");
  std::filesystem::create_symlink(root.write("lib/libnvJitLink.so.99.2.1", ""),
                                  root.path / "lib/libnvJitLink.so.99");
  const auto headers_for = [&](int version) {
    return backend::toolkit::for_lto(version, root.path.c_str()).header_folders();
  };
  EXPECT_THAT(headers_for(99'020), testing::Contains(root.path / "include"));
  EXPECT_THAT(headers_for(99'030), testing::IsEmpty());
  EXPECT_EQ(backend::toolkit::for_lto(CUDART_VERSION, root.path.c_str()).major(),
            CUDART_VERSION / 1000);
}

TEST(lto_code, is_that_of_the_nearest_architecture) {
  EXPECT_THAT(
      source_of("which_architecture").fold(as_asked(place::baked, table{1.0F}, pointer)).image,
      HasSubstr("1000900"));
}

TEST(inspection, drops_a_place_that_the_tables_address_does_not_allow) {
  const auto terms = tuned(many_terms(300));
  for (const char* function : {"by_ldg", "stores_address", "assumes_global", "by_bulk_copy"}) {
    backend::lto_source source = source_of(function);
    for (const place where : {place::parameter, place::shared, place::constant}) {
      EXPECT_THAT([&] { source.fold(proposed(where, terms, pointer)); },
                  fails_with<constmem::build_error>("argument 1 must stay in global memory"))
          << function;
    }
    EXPECT_NO_THROW(source.build(proposed(place::baked, terms, pointer)));
  }
  backend::lto_source source = source_of("sized_shared");
  EXPECT_THAT([&] { source.fold(proposed(place::shared, terms, pointer)); },
              fails_with("size of its shared memory"));
  EXPECT_NO_THROW(source.fold(proposed(place::parameter, terms, pointer)));
}

TEST(inspection, moves_a_table_of_known_length_only_if_every_read_has_a_fixed_address) {
  const auto moved = [](const char* function) {
    return with_launch(
        [&](const auto& launch) {
          const auto asked = detail::candidate::as_asked({{place::global}}, launch);
          return source_of(function)
              .fold({detail::in_parameters(asked, launch).value(), launch})
              .image;
        },
        known_extents(many_terms()), pointer);
  };
  EXPECT_THAT(moved("polynomial"), HasSubstr("ld.param.v4"));
  EXPECT_THAT([&] { moved("at_random"); }, fails_with("global memory"));
  EXPECT_THAT([&] { moved("by_ldg"); }, fails_with("global memory"));
}

TEST(lto_code, unrolls_nested_loops_over_known_extents_and_aligns_shared_arrays) {
  const table<float, 2> taps{many_terms(121).values(), {11, 11}};
  const std::string ptx = source_of("tiled").fold(as_asked(place::baked, taps, pointer)).image;
  EXPECT_THAT(ptx, testing::AllOf(Not(HasSubstr("bra")), HasSubstr(".shared .align 16")));
}

TEST(inspection, marks_a_constant_bank_as_risky_if_threads_may_read_apart) {
  backend::lto_source source = source_of("at_random");
  const auto terms = tuned(many_terms());
  EXPECT_TRUE(source.fold(proposed(place::parameter, terms, pointer)).is_risky);
  EXPECT_FALSE(source.fold(proposed(place::shared, terms, pointer)).is_risky);
}

TEST(private_names, are_those_of_another_compilation_with_its_id) {
  const std::string id = "_ad63c04f_4_k_cu_dc0f6f33_13798";
  const std::string name =
      "__nv_static_31_" + id + "__ZN40_INTERNAL" + id + "3ns242_GLOBAL__N_" + id + "4anonE";
  EXPECT_EQ(backend::compilation_id(name), id);
  EXPECT_EQ(backend::renamed(name, "_ad63c04f_4_k_cu_p"),
            "_ZN27_INTERNAL_ad63c04f_4_k_cu_p3ns229_GLOBAL__N__ad63c04f_4_k_cu_p4anonE");
  EXPECT_EQ(backend::renamed(name, id, true), name);
  EXPECT_EQ(backend::users_name(name), "ns2::anon");
}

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

}  // namespace compilers_test
