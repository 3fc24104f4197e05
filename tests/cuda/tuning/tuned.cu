// `known` and `tuned`. Built with -fmad=false, so that every candidate must give the same bits.

#include <constmem/cuda/jit.hpp>

#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <curand_kernel.h>
#include <sys/wait.h>

#include <constmem/cache.hpp>
#include <random>
#include <thread>

#include "cuda/checker.cuh"
#include "cuda/clears_shared.cuh"
#include "cuda/fixture.hpp"
#include "support/places.hpp"

namespace tuned_test {

using constmem::known;
using constmem::known_extents;
using constmem::place;
using constmem::placed;
using constmem::table;
using constmem::tuned;
using cuda::std::span;
using promises::run_of;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class specialising : public gpu_test {
 protected:
  void SetUp() override {
    gpu_test::SetUp();
    constmem::retune();
  }

  static std::vector<constmem::placement::candidate> candidates() {
    return constmem::placements().at(0).candidates;
  }
  static std::size_t compiles() { return constmem::cache_usage().entries; }
};

struct options {
  bool negates;
  short shift;
  unsigned seed;
  double scale;
  constmem::vector<float> extra;
};

struct window {
  const float* x;
  int step;
};

__host__ __device__ inline float filtered(span<const float> taps, const options& given,
                                          const float* x, int step, float bias) {
  float sum = bias;
  for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * x[k * step];
  for (const float each : given.extra) sum = sum * each + x[0];
  return static_cast<float>((given.negates ? -sum : sum) * given.scale) +
         static_cast<float>(given.seed >> given.shift);
}

__device__ void filter(span<const float> taps, const options& given, window input, float bias,
                       float* y) {
  y[threadIdx.x] = filtered(taps, given, input.x + threadIdx.x, input.step, bias);
}

/// Compiles wait until launches have paid for them, so a test is quicker with a slow kernel.
template <auto Function, class... Arguments>
__device__ void slowly([[maybe_unused]] Arguments... arguments) {
  __nanosleep(300'000);
  Function(arguments...);
}
constexpr auto slow_filter =
    slowly<filter, span<const float>, const options&, window, float, float*>;

/// Random inputs for `filter`, and the bits that it must give.
struct problem {
  problem() : inputs(256) {
    for (float& each : inputs) each = next();
    x.assign(inputs);
  }

  float next() { return std::uniform_real_distribution{-1.0F, 1.0F}(random); }

  void expect_right() const {
    std::vector<float> expected;
    for (unsigned thread = 0; thread < threads; ++thread)
      expected.push_back(filtered(taps, given, &inputs[thread], step, bias));
    std::vector<float> actual = y.read();
    actual.resize(threads);
    ASSERT_EQ(actual, expected);
    y.assign(std::vector(64, 0.0F));
  }

  std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed)
  std::vector<float> inputs;
  device_array<float> x{256};
  device_array<float> y{64};
  std::vector<float> taps{0.3F, -0.7F, 0.11F};
  options given{true, 1, 12, 0.37, {0.9F, 0.2F}};
  int step = 2;
  float bias = 0.1F;
  unsigned threads = 64;
};

TEST_F(specialising, known_parts_cost_one_compile_each_and_the_rest_none) {
  problem on;
  in_each_cuda_place([&](auto where) {
    const auto run = [&] {
      const std::size_t before = compiles();
      constmem::launch<filter>(
          {1, on.threads}, placed<decltype(where)::value>(known_extents(table{on.taps})),
          known<&options::negates, &options::scale>(known_extents(constmem::record{on.given})),
          known(window{on.x.get(), on.step}), known(double{on.bias}), on.y.get());
      on.expect_right();
      return compiles() - before;
    };
    EXPECT_EQ(run(), 1U);
    on.given.seed += 2;
    on.given.extra[0] = on.next();
    EXPECT_EQ(run(), 0U);
    on.taps[1] = on.next();
    EXPECT_EQ(run(), where == place::baked ? 1U : 0U);
    on.taps.push_back(on.next());
    EXPECT_EQ(run(), 1U);
    on.given.negates = !on.given.negates;
    EXPECT_EQ(run(), 1U);
    on.given.extra.push_back(on.next());
    EXPECT_EQ(run(), 1U);
    on.bias = on.next();
    EXPECT_EQ(run(), 1U);
  });
}

TEST_F(specialising, every_candidate_gives_the_same_bits_and_the_choice_is_source) {
  problem on;
  const auto taps = tuned(table{on.taps});
  const auto given = tuned(constmem::record{on.given});
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  do {
    constmem::launch<slow_filter>({1, on.threads}, taps, given, window{on.x.get(), on.step},
                                  on.bias, on.y.get());
    ASSERT_NO_FATAL_FAILURE(on.expect_right());
  } while (!constmem::placements().at(0).settled && std::chrono::steady_clock::now() < limit);
  EXPECT_TRUE(constmem::placements().at(0).settled);
  for (const char* where :
       {"baked>(_1)", "parameter>(known_extents(_1))", "shared>(known_extents(_1))"}) {
    EXPECT_THAT(
        candidates(),
        Contains(testing::AllOf(Field(&constmem::placement::candidate::source,
                                      testing::AllOf(HasSubstr(where), HasSubstr("known(_4)"))),
                                Field(&constmem::placement::candidate::launches, testing::Gt(0)))));
  }
}

TEST_F(specialising, random_changes_while_compiles_finish_never_give_a_wrong_result) {
  problem on;
  for (int round = 0; round < (is_light() ? 500 : 15'000); ++round) {
    const auto pick = [&](unsigned one_in) { return on.random() % one_in == 0; };
    if (pick(2000)) on.taps[on.random() % on.taps.size()] = on.next();
    if (pick(5000)) on.taps.resize(1 + on.random() % 3, 0.5F);
    if (pick(3000)) on.given.negates = !on.given.negates;
    if (pick(3000)) on.given.extra.resize(on.random() % 3, 0.3F);
    if (pick(50)) ++on.given.seed;
    if (pick(2500)) on.step = static_cast<int>(1 + on.random() % 3);
    if (pick(4000)) on.bias = on.next();
    if (pick(7000)) on.threads = 96 - on.threads;
    constmem::launch<slow_filter>({1, on.threads}, tuned(table{on.taps}),
                                  tuned(constmem::record{on.given}), window{on.x.get(), on.step},
                                  on.bias, on.y.get());
    ASSERT_NO_FATAL_FAILURE(on.expect_right()) << round;
  }
  EXPECT_THAT(constmem::placements(),
              Contains(Field(&constmem::placement::timings,
                             testing::SizeIs(testing::Gt(is_light() ? 0U : 1U)))));
}

__device__ void by_ldg(span<const int> values, int* out) {
  out[threadIdx.x] = __ldg(&values[threadIdx.x]);
}

__device__ void by_async_copy(span<const int> values, int* out) {
  __shared__ int tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &values[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[threadIdx.x];
}

// It needs sm_90, and the tests may be built for an older GPU, so it is run-time source.
constexpr const char* by_bulk_copy = R"(
  __global__ void run(const int* values, int* out) {
    __shared__ alignas(128) int tile[32];
    __shared__ unsigned long long barrier;
    const unsigned to = __cvta_generic_to_shared(tile), done = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(done));
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                 :: "r"(to), "l"(values), "r"(done) : "memory");
    for (int ready = 0, tries = 0; !ready && tries < 1000000; ++tries)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }" : "=r"(ready) : "r"(done) : "memory");
    atomicAdd(&out[tile[31] == 32 ? 0 : 1], 1);
  })";

__device__ const int* volatile published;
__device__ void by_stored_pointer(span<const int> values, int* out) {
  published = values.data();
  out[threadIdx.x] = __ldg(published + threadIdx.x);
}

__device__ __noinline__ int fetch(const int* from) { return __ldg(from); }
__device__ void by_helper(span<const int> values, int* out) {
  out[threadIdx.x] = fetch(&values[threadIdx.x]);
}

__device__ void whole_grid(span<const int> values, int* out) {
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0 && threadIdx.x < 32) out[threadIdx.x] = values[threadIdx.x];
}

/// Launches until the choice is made, and checks each launch.
template <auto Function>
void expect_right_while_tuned(const constmem::launch_config& config, std::size_t count,
                              const char* reason) {
  constmem::retune();
  const table values{run_of(1, count)};
  const device_array<int> out{32};
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  do {
    out.assign(std::vector(32, 0));
    constmem::launch<slowly<Function, span<const int>, int*>>(config, tuned(values), out.get());
    ASSERT_EQ(out.read(), run_of(1, 32));
  } while (!constmem::placements().at(0).settled && std::chrono::steady_clock::now() < limit);
  EXPECT_THAT(constmem::placements().at(0).candidates,
              Contains(Field(&constmem::placement::candidate::outcome, HasSubstr(reason))));
}

TEST_F(specialising, known_extents_leaves_a_table_in_global_memory_if_the_kernel_needs_that) {
  const device_array<int> out{32};
  for (const int first : {1, 7}) {
    constmem::launch<by_ldg>({1, 32}, known_extents(table{run_of(first, 32)}), out.get());
    EXPECT_EQ(out.read(), run_of(first, 32));
  }
}

TEST_F(specialising, kernels_that_are_right_only_in_global_memory_stay_right) {
  expect_right_while_tuned<by_ldg>({1, 32}, 500, "must stay in global memory");
  expect_right_while_tuned<by_stored_pointer>({1, 32}, 500, "must stay in global memory");
  expect_right_while_tuned<by_helper>({1, 32}, 500, "must stay in global memory");
  expect_right_while_tuned<by_async_copy>({1, 32}, 500, "chosen");
  expect_right_while_tuned<clears_shared>({1, 32, 1000}, 500, "size of its shared memory");
}

TEST_F(specialising, a_table_that_the_tensor_memory_accelerator_copies_stays_right) {
  if (gpu_generation() < 9) GTEST_SKIP() << "needs sm_90";
  const device_array<int> tally{2};
  constmem::tune(constmem::jit::program{by_bulk_copy}.kernel("run"), {1, 1},
                 tuned(table{run_of(1, 32)}), tally.get());
  EXPECT_THAT(tally.read(), ElementsAre(testing::Gt(4), 0));
}

struct reader {
  __device__ virtual int read(int value) const = 0;
};
struct identity final : reader {
  __device__ int read(int value) const override { return value; }
};

__device__ const reader* made_elsewhere;
__global__ void make_reader() { made_elsewhere = new identity; }
__device__ void by_virtual_call(span<const int> values, int* out) {
  out[threadIdx.x] = made_elsewhere->read(values[threadIdx.x]);
}

TEST_F(specialising, a_kernel_that_calls_another_kernels_objects_stays_plain) {
  make_reader<<<1, 1>>>();
  expect_right_while_tuned<by_virtual_call>({1, 32}, 500, "function's address");

  const constmem::jit::program program{R"(
    struct shape { __device__ virtual int area(int) const = 0; };
    struct square : shape { __device__ int area(int a) const override { return a * a; } };
    __global__ void make(shape** made) { *made = new square; }
    __global__ void use(const int* t, shape** made, int* out) { *out = (*made)->area(t[0]); })"};
  const device_array<void*> made{1};
  const device_array<int> out{1};
  constmem::launch(program.kernel("make"), {1, 1}, made.get());
  constmem::tune(program.kernel("use"), {1, 1}, tuned(table{7}), made.get(), out.get());
  EXPECT_THAT(out.read(), ElementsAre(49));
}

TEST_F(specialising, a_launch_that_the_driver_refuses_in_some_place_runs_in_another) {
  int multiprocessors = 0;
  must(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  std::vector<cudaLaunchAttribute> attributes(1);
  attributes[0].id = cudaLaunchAttributeCooperative;
  attributes[0].val.cooperative = 1;
  expect_right_while_tuned<whole_grid>({multiprocessors * 8, 64, 0, nullptr, attributes}, 15'000,
                                       "cooperative");
  if (gpu_generation() < 9) return;
  attributes.emplace_back().id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {8, 1, 1};
  expect_right_while_tuned<whole_grid>({multiprocessors * 3 / 8 * 8, 64, 0, nullptr, attributes},
                                       15'000, "chosen");
}

__device__ int counter;
static __constant__ int coefficients[2] = {1, 1};
namespace {
__device__ int last_value[1 << 20];
}  // namespace
CONSTMEM_GLOBAL_ARRAY(unsigned, draws);

__device__ __noinline__ int coefficient(int index) { return coefficients[index]; }

__device__ void uses_variables(span<const int> values, int index) {
#if __CUDA_ARCH__ < 1000
  static int calls;
  last_value[5] = ++calls;
#else
  ++last_value[5];
#endif
  atomicAdd(&counter, coefficient(index) * values[0]);
  curandState state;
  curand_init(7, 3 + index, 100, &state);
  draws[0] = curand(&state);
}

TEST_F(specialising, code_that_is_built_at_run_time_shares_its_files_variables) {
  const table values{1};
  int calls = 0;
  int expected = 0;
  std::vector<unsigned> drawn;
  const auto run = [&](const auto& table_argument, const auto& index) {
    const std::array factors{0, 10 * ++calls};
    must(cudaMemcpyToSymbol(coefficients, factors.data(), sizeof factors));
    draws.assign(std::vector<unsigned>(static_cast<std::size_t>(calls)));
    constmem::launch<uses_variables>({1, 1}, table_argument, index);
    drawn.push_back(draws.to_host().front());
    int seen = 0;
    must(cudaMemcpyFromSymbol(&seen, counter, sizeof seen));
    EXPECT_EQ(seen, expected += factors[1]);
    must(cudaMemcpyFromSymbol(&seen, last_value, sizeof seen, 5 * sizeof seen));
    EXPECT_EQ(seen, calls);
  };
  run(values, 1);
  run(known(values), 1);
  run(placed<place::constant>(known_extents(values)), known(1));
  run(values, 1);
  EXPECT_THAT(drawn, Each(testing::AllOf(drawn.front(), testing::Ne(0U))));
}

__device__ int& factor() {
  static int value = 1;
  return value;
}
__global__ void set_factor(int value) { factor() = value; }
__device__ void times_factor(span<const int> values, int* out) { *out = factor() * values[0]; }

TEST_F(specialising, a_functions_static_variable_is_shared_with_the_kernel_that_writes_it) {
  if (gpu_generation() >= 10) GTEST_SKIP() << "it is refused for this GPU";
  const device_array<int> out{1};
  set_factor<<<1, 1>>>(6);
  constmem::launch<times_factor>({1, 1}, known(table{7}), out.get());
  EXPECT_THAT(out.read(), ElementsAre(42));
}

TEST_F(specialising, the_kernels_of_one_program_share_their_variables_and_two_programs_do_not) {
  const char* source = R"(
    __device__ int total = 100;
    namespace { __constant__ int steps[2] = {1, 2}; }
    template <int Factor> __global__ void add(const int* t, int index) { total += Factor * t[0] * steps[index]; }
    __device__ void subtract(const int* t) { total -= t[0]; }
    extern "C" __global__ void read(int* out) { *out = total; })";
  const device_array<int> out{1};
  const table one{1};
  for (int round = 0; round < 2; ++round) {
    const constmem::jit::program program{source};
    constmem::launch(program.kernel("add<1>"), {1, 1}, one, 1);
    constmem::launch(program.kernel("add<10>"), {1, 1}, one, 1);
    constmem::launch(program.kernel("add<10>"), {1, 1}, placed<place::constant>(one), 0);
    constmem::launch(program.kernel("add<100>"), {1, 1}, known(one), known(1));
    constmem::launch(program.kernel("subtract"), {1, 1}, known_extents(one));
    constmem::launch(program.kernel("read"), {1, 1}, out.get());
    EXPECT_THAT(out.read(), ElementsAre(331));
  }
}

void tune_a_lambda(const table<int>& values, int factor, int* out) {
  constmem::tune([=] __device__(span<const int> all) { *out = factor * all.back(); }, {1, 1},
                 tuned(values));
}

TEST_F(specialising, tune_settles_for_lambdas_and_source_and_a_graph_keeps_the_choice) {
  const device_array<int> out{1};
  for (const int factor : {3, 4}) {
    tune_a_lambda(table{1, 2}, factor, out.get());
    EXPECT_THAT(out.read(), ElementsAre(2 * factor));
  }
  const owned_stream stream;
  std::optional<captured_graph> work;
  {
    const auto kernel =
        constmem::jit::program{"__global__ void run(const int* t, long n, int* y) { *y = t[n]; }"}
            .kernel("run");
    constmem::tune(kernel, {1, 1, stream}, tuned(table{5, 6}), 1, out.get());
    EXPECT_THAT(
        constmem::placements(),
        testing::AllOf(testing::SizeIs(2), Each(Field(&constmem::placement::settled, true))));
    work.emplace(stream, [&] {
      constmem::launch(kernel, {1, 1, stream}, tuned(table{5, 6}), 1, out.get());
    });
  }
  out.assign({0});
  work->replay(stream);
  EXPECT_THAT(out.read(), ElementsAre(6));
}

__device__ void slow_sum(span<const int> values, int* out) {
  checker::wait_for(20'000'000);
  for (const int each : values) *out += each;
}

/// Launches until a compile is under way.
void start_a_compile(int* out) {
  const table values{run_of(getpid(), 4000)};
  do {
    constmem::launch<slow_sum>({1, 1}, tuned(values), out);
    must(cudaDeviceSynchronize());
  } while (constmem::placements().back().candidates.size() < 2);
}

TEST_F(specialising, a_fork_a_reset_and_an_exit_during_a_compile_are_safe) {
  if (is_light()) GTEST_SKIP() << "starts another process";
  const auto interrupted = [] {
    start_a_compile(device_array<int>{1}.get());
    const pid_t child = fork();
    if (child == 0) std::exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    must(cudaDeviceReset());
    constmem::retune();
    start_a_compile(device_array<int>{1}.get());
    std::exit(status);
  };
  EXPECT_EXIT(interrupted(), testing::ExitedWithCode(0), "^$");
}

}  // namespace tuned_test
