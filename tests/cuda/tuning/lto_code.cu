// What is built from this file's own LTO code.

#include <constmem/constmem.cuh>

#include <sstream>

#include "cuda/modules/files.hpp"
#include "cuda/tuning/link_jobs.hpp"

namespace compilers_test {

using cuda::std::span;

__device__ int counter;
__constant__ float coefficient;
static __device__ int seeded[3] = {4, 5, 6};

__device__ void polynomial(span<const float> terms, float* x) {
  float sum = 0;
  for (const float term : terms) sum = sum * *x + term;
  *x = sum;
}

__device__ void guarded(span<const float> terms, float* x) {
  if (x[threadIdx.x] > 0) polynomial(terms, x + threadIdx.x);
}

static __device__ void counting(span<const float> terms, float* /*x*/) {
  atomicAdd(&counter, static_cast<int>(terms[0]) + seeded[threadIdx.x]++);
}

namespace {
__device__ void scaling(span<const float> terms, float* x) { *x = coefficient * terms[0]; }
}  // namespace

static __device__ float& gain() {
  static float value = 2;
  return value;
}
__global__ void set_gain(float value) { gain() = value; }
__device__ void amplifying(span<const float> terms, float* x) { *x = gain() * terms[0]; }
__device__ inline float* weights() {
  static float values[] = {1, 2, 3, 4};
  return values;
}
__global__ void set_weight(float value) { weights()[1] = value; }
__device__ void weighing(span<const float> terms, float* x) {
  *x = weights()[threadIdx.x % 4] * terms[0];
}
__device__ void looking_up(span<const float> terms, float* x) {
  static const float roots[] = {0.0F, 1.0F, 1.41F, 1.73F};
  *x = roots[threadIdx.x % 4] * terms[0];
}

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
  launch_each<polynomial, guarded, counting, scaling, amplifying, weighing, looking_up, by_ldg,
              stores_address, assumes_global, by_bulk_copy, at_random, sized_shared,
              which_architecture>(terms);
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

backend::lto_source source_of(const std::string& function, int target = architecture) {
  return {{&backend::toolkit::in({}), {}, false, target, {0}}, [=] { return code_of(function); }};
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

TEST(lto_code, unrolls_only_the_candidates_that_ask_whatever_was_built_before) {
  backend::lto_source source = source_of("polynomial");
  backend::link_job job = as_asked(place::global, known_extents(many_terms(300)), pointer);
  for (const bool unrolls : {true, false, true}) {
    job.unrolls = unrolls;
    EXPECT_EQ(source.fold(job).image.find("bra") == std::string::npos, unrolls);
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
  EXPECT_THAT(shared("amplifying"), testing::ElementsAre(HasSubstr("gain()::value")));
  EXPECT_THAT(shared("polynomial"), testing::IsEmpty());
  // The arena is still read as constant memory, and the user's variable no longer.
  const backend::link_job mixed = as_asked(place::constant, known_extents(table{2.0F}), pointer);
  EXPECT_THAT(source_of("scaling").fold(mixed).image,
              testing::AllOf(HasSubstr("ld.const.f32"), HasSubstr("ld.global.nc.f32")));
  EXPECT_NO_THROW(source_of("scaling").build(mixed));
}

TEST(lto_code, is_refused_where_the_linker_would_fold_a_functions_static_that_can_change) {
  if (CUDART_VERSION < 13'000) GTEST_SKIP() << "it needs CUDA 13";
  const backend::link_job job = as_asked(place::baked, table{2.0F}, pointer);
  EXPECT_THAT([&] { source_of("amplifying", 100).build(job); },
              fails_with<constmem::build_error>("gain()::value"));
  EXPECT_THAT([&] { source_of("weighing", 100).build(job); },
              fails_with<constmem::build_error>("weights()::values"));
  for (const char* function : {"looking_up", "counting", "scaling"})
    EXPECT_NO_THROW(source_of(function, 100).build(job)) << function;

  const backend::link_job moved = as_asked(place::parameter, known_extents(many_terms()), pointer);
  EXPECT_THAT(source_of("polynomial", 100).fold(moved).image, Not(HasSubstr("cvta.param")))
      << "looking for them must not spoil later links";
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

TEST(toolkit, for_a_gpu_that_it_does_not_know_stops_at_ptx) {
  const backend::toolkit* tools = &backend::toolkit::in({});
  EXPECT_TRUE(tools->target_for(990).stops_at_ptx);
  EXPECT_THAT(
      backend::lto_source({tools, {}, false, 990, {0}}, [] { return code_of("polynomial"); })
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
  EXPECT_THAT(moved("guarded"), HasSubstr("ld.param.v4"));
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

}  // namespace compilers_test
