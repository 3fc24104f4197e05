// Kernels that read their `__constant__` variables by name, as they were written.

#include <constmem/cache.hpp>
#include <constmem/constmem.cuh>
#include <constmem/cuda/jit.hpp>

#include <array>
#include <numeric>

#include "cuda/fixture.hpp"

namespace symbols_test {

using constmem::bind;
using constmem::known;
using constmem::launch;
using constmem::place;
using constmem::placed;
using constmem::table;
using constmem::tuned;
using testing::ElementsAre;
using testing::HasSubstr;
using symbols = gpu_test;

struct settings {
  bool negates;
  signed char shift;
  int count;
  unsigned seed;
  double scale;
  const int* source;
};

CONSTMEM_CONSTANT settings c_settings;
namespace nested {
CONSTMEM_CONSTANT int c_grid[4][8] = {{9, 9}};
}  // namespace nested
static CONSTMEM_CONSTANT int c_static[64];
namespace {
CONSTMEM_CONSTANT short c_hidden;
}  // namespace
__constant__ int c_unbound;
__device__ int calls;

__device__ __noinline__ int look_up(int index) { return c_static[index]; }
__device__ __noinline__ int first_of(const int* row) { return row[0]; }

template <int Factor>
__global__ void reads_all(int row, int* out) {
  int sum = 0;
  for (int k = 0; k < c_settings.count; ++k) sum += nested::c_grid[row][k];
  sum += look_up(static_cast<int>(threadIdx.x)) + first_of(nested::c_grid[1]) + c_hidden;
  sum += c_unbound + c_settings.shift + *c_settings.source;
  sum = static_cast<int>(sum * c_settings.scale) + static_cast<int>(c_settings.seed);
  out[threadIdx.x] = Factor * (c_settings.negates ? -sum : sum);
  atomicAdd(&calls, 1);
}

std::vector<int> counting(int count, int first = 0) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), first);
  return values;
}

class all_symbols : public gpu_test {
 protected:
  /// Launches with each symbol's values passed through its own function.
  template <class Settings, class Grid, class Others>
  void check(Settings of_settings, Grid of_grid, Others of_others, int row = 2) {
    const device_array<int> source{std::vector{1000}};
    const device_array<int> out{2};
    ++given.seed;
    given.source = source.get();
    int count = 0;
    must(cudaMemcpyToSymbol(calls, &count, sizeof count));
    must(cudaMemcpyToSymbol(c_unbound, &given.seed, sizeof given.seed));
    launch(reads_all<3>, {1, 2}, bind(c_settings, of_settings(given)), row,
           bind(nested::c_grid, of_grid(grid)), bind(c_static, of_others(lookups)), out.get(),
           bind(c_hidden, of_others(table{short{-7}})));
    const auto expected = [&](int thread) {
      const auto seed = static_cast<int>(given.seed);
      int sum = 100 + thread + 8 - 7 + seed + given.shift + 1000;
      for (int k = 0; k < given.count; ++k) sum += 8 * row + k;
      return (given.negates ? -3 : 3) * (2 * sum + seed);
    };
    ASSERT_THAT(out.read(), ElementsAre(expected(0), expected(1)));
    must(cudaMemcpyFromSymbol(&count, calls, sizeof count));
    ASSERT_EQ(count, 2);
  }

  settings given{true, -5, 6, 0, 2.0, nullptr};
  table<int, 2> grid{counting(32), {4, 8}};
  table<int> lookups{counting(64, 100)};
};

const auto as_it_is = [](const auto& values) { return values; };
const auto baked = [](const auto& values) { return known(values); };
const auto in_global = [](const auto& values) { return placed<place::global>(values); };
const auto left_to_tuning = [](const auto& values) { return tuned(values); };
const auto but_the_seed = [](const settings& values) {
  return known<&settings::negates, &settings::shift, &settings::count, &settings::scale>(values);
};

TEST_F(all_symbols, may_each_be_baked_moved_or_bound_as_they_are) {
  check(as_it_is, as_it_is, as_it_is);
  check(baked, baked, baked);
  check(as_it_is, baked, as_it_is);
  check(as_it_is, in_global, baked);
  check(baked, as_it_is, in_global);
  check(as_it_is, as_it_is, as_it_is);
}

TEST_F(all_symbols, with_known_members_cost_no_compile_for_a_new_seed) {
  check(but_the_seed, baked, as_it_is);
  const std::size_t entries = constmem::cache_usage().entries;
  for (int round = 0; round < 5; ++round) check(but_the_seed, baked, as_it_is);
  EXPECT_EQ(constmem::cache_usage().entries, entries);
  given.negates = false;
  check(but_the_seed, baked, as_it_is);
  EXPECT_EQ(constmem::cache_usage().entries, entries + 1);
}

TEST_F(all_symbols, stay_right_under_tuning_while_members_and_arguments_change) {
  const auto has_run_new_code = [] {
    for (const constmem::placement& each : constmem::placements()) {
      if (each.kernel.find("reads_all") != std::string::npos && each.timings.size() > 2)
        return true;
    }
    return false;
  };
  for (int round = 0; round < 200'000 && !has_run_new_code() && !HasFailure(); ++round)
    check(left_to_tuning, left_to_tuning, left_to_tuning);
  EXPECT_TRUE(has_run_new_code());
  for (int round = 0; round < 40; ++round) {
    if (round % 10 == 9) --given.count;
    check(left_to_tuning, left_to_tuning, left_to_tuning, round < 20 ? 2 : round % 4);
  }
}

__global__ void copies(int which, int* out) {
  *out = which == 0 ? c_static[1] : nested::c_grid[0][1];
}

TEST_F(symbols, of_one_line_of_code_may_differ_from_launch_to_launch) {
  static_assert(sizeof c_static > sizeof nested::c_grid);
  const device_array<int> out{2};
  const auto fill = [&](int (&symbol)[32], int which) {
    launch(copies, {1, 1}, bind(symbol, known(table{0, 5})), known(which), out.get() + which);
  };
  fill(reinterpret_cast<int (&)[32]>(c_static), 0);
  fill(reinterpret_cast<int (&)[32]>(nested::c_grid), 1);
  EXPECT_THAT(out.read(), ElementsAre(5, 5));
}

TEST_F(symbols, that_are_all_baked_never_make_a_stream_wait) {
  const device_array<int> out{2};
  const std::array<owned_stream, 2> streams;
  const auto run = [&](int index) {
    launch(copies, {1, 1, streams.at(static_cast<std::size_t>(index))},
           bind(c_static, placed<place::baked>(table{0, 10 + index})), 0, out.get() + index);
  };
  const std::uint64_t waits = constmem::usage().waits;
  for (int round = 0; round < 100; ++round) run(round % 2);
  EXPECT_THAT(out.read(), ElementsAre(10, 11));
  EXPECT_EQ(constmem::usage().waits, waits);
}

__device__ void with_both(cuda::std::span<const int> values, int* out) {
  *out = values.back() + c_static[1] + c_hidden;
}

TEST_F(symbols, work_beside_tables_that_are_arguments) {
  const device_array<int> out{2};
  launch<with_both>({1, 1}, table{100}, out.get(), bind(c_static, known(table{0, 20})),
                    bind(c_hidden, short{3}));
  launch<with_both>({1, 1}, known_extents(placed<place::constant>(table{400})), out.get() + 1,
                    bind(c_static, table{0, 50}), bind(c_hidden, known(short{6})));
  EXPECT_THAT(out.read(), ElementsAre(123, 456));
}

__constant__ int* c_targets[2];
__constant__ __align__(16) char c_bytes[64];
__constant__ float4 c_parts[16];

__global__ void reads_loosely() {
  *c_targets[0] = static_cast<int>(reinterpret_cast<const float*>(c_bytes)[2]);
  *c_targets[1] = static_cast<int>(c_parts[0].y + c_parts[2].x) +
                  reinterpret_cast<const int*>(c_parts)[threadIdx.x + 17];
}

TEST_F(symbols, may_hold_pointers_bytes_or_several_parts) {
  const device_array<int> out{2};
  int* const pointers[] = {out.get(), out.get() + 1};
  const table<float4> first{float4{0, 100, 0, 0}};
  for (int round = 0; round < 3; ++round) {
    launch(reads_loosely, {1, 1}, bind(c_targets, pointers), bind(c_bytes, table{1.0F, 2.0F, 3.0F}),
           bind(c_parts, first), bind(c_parts, table{10.0F * static_cast<float>(round)}, 32),
           bind(c_parts, table{0, 4}, 64));
    EXPECT_THAT(out.read(), ElementsAre(3, 104 + 10 * round));
  }
  const table<constmem::device_ptr<int>> swapped{constmem::device_ptr{out.get() + 1},
                                                 constmem::device_ptr{out.get()}};
  launch(reads_loosely, {1, 1}, bind(c_targets, swapped),
         bind(c_bytes, known(table{0.0F, 0.0F, 7.0F})), bind(c_parts, known(first)),
         bind(c_parts, table{50.0F}, 32), bind(c_parts, known(table{0, 6}), 64));
  EXPECT_THAT(out.read(), ElementsAre(156, 7));

  EXPECT_THAT([&] { launch(reads_loosely, {1, 1}, bind(c_parts, first), bind(c_parts, 1, 12)); },
              fails_with("overlap"));
  EXPECT_THAT([&] { launch(reads_loosely, {1, 1}, bind(c_parts, first, 250)); },
              fails_with<constmem::capacity_error>("16 bytes", " 6 bytes"));
  EXPECT_THAT([&] { launch(reads_loosely, {1, 1}, bind("c_parts", first)); },
              fails_with("by name"));
}

__global__ void adds(int* out) { *out += c_static[0]; }
__global__ void doubles(int* out) { *out *= 2; }

std::size_t count_nodes(cudaGraph_t graph) {
  std::size_t count = 0;
  must(cudaGraphGetNodes(graph, nullptr, &count));
  return count;
}

void run_and_destroy(cudaGraph_t graph, const owned_stream& stream) {
  cudaGraphExec_t executable = nullptr;
  must(cudaGraphInstantiate(&executable, graph, 0));
  for (int round = 0; round < 2; ++round) must(cudaGraphLaunch(executable, stream.get()));
  stream.finish();
  must(cudaGraphExecDestroy(executable));
  must(cudaGraphDestroy(graph));
}

TEST_F(symbols, in_a_graph_add_few_nodes) {
  const device_array<int> out{2};
  const owned_stream stream;
  cudaGraph_t graph = nullptr;
  must(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  for (int step = 0; step < 32; ++step) {
    launch(adds, {1, 1, stream}, bind(c_static, table{step < 30 ? 1 : 100}), out.get());
    if (step == 4) doubles<<<1, 1, 0, stream.get()>>>(out.get());
  }
  must(cudaStreamEndCapture(stream.get(), &graph));
  EXPECT_EQ(count_nodes(graph), 33U + 2 + 4);
  run_and_destroy(graph, stream);
  EXPECT_EQ(out.read().front(), 2 * (235 + 5) + 225);
}

__global__ void goes_on_below(int limit, const int* value, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, *value < limit ? 1 : 0);
}

TEST_F(symbols, work_in_the_body_of_a_conditional_node) {
  const device_array<int> out{1};
  const owned_stream stream;
  cudaGraph_t graph = nullptr;
  must(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  must(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                        cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  must(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
  must(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
  cudaGraph_t body = loop.conditional.phGraph_out[0];
  must(cudaStreamBeginCaptureToGraph(stream.get(), body, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
  for (const int each : {3, 7})
    launch(adds, {1, 1, stream}, bind(c_static, table{each}), out.get());
  goes_on_below<<<1, 1, 0, stream.get()>>>(45, out.get(), loop.conditional.handle);
  must(cudaStreamEndCapture(stream.get(), &body));
  launch(adds, {1, 1, stream}, bind(c_static, table{1}), out.get());
  run_and_destroy(graph, stream);
  EXPECT_EQ(out.read().front(), 61);
}

TEST_F(symbols, of_run_time_source_are_bound_by_name) {
  const constmem::jit::program program{R"(
    namespace filter { __constant__ float taps[2][3]; }
    static CONSTMEM_CONSTANT int offset;
    __device__ __noinline__ float tap(int k) { return filter::taps[1][k]; }
    extern "C" __global__ void first(float* out) { *out = tap(0) + offset; }
    template <int K> __global__ void other(const float* more, float* out) { *out = tap(K) + *more; }
  )"};
  const device_array<float> out{5};
  const table<float, 2> taps{{0.0F, 0.0F, 0.0F, 1.0F, 2.0F, 3.0F}, {2, 3}};
  const auto first = program.kernel("first");
  const auto other = program.kernel("other<2>");
  launch(first, {1, 1}, out.get(), bind("filter::taps", taps), bind("offset", 10));
  launch(first, {1, 1}, bind("filter::taps", known(taps)), bind("offset", 20), out.get() + 1);
  launch(other, {1, 1}, table{30.0F}, out.get() + 2, bind("filter::taps", taps));
  launch(other, {1, 1}, placed<place::shared>(table{40.0F}), out.get() + 3,
         bind("filter::taps", table{5.0F}, 20));
  constmem::tune(first, {1, 1}, out.get() + 4, bind("filter::taps", tuned(taps)),
                 bind("offset", tuned(50)));
  EXPECT_THAT(out.read(), ElementsAre(11, 21, 33, 45, 51));

  const auto bound = [&](const char* name, const auto& values) {
    return [=, &out] { launch(first, {1, 1}, out.get(), bind(name, values)); };
  };
  EXPECT_THAT(bound("filter::taps", table{1.0}), fails_with("filter::taps", "float64"));
  EXPECT_THAT(bound("filter::taps", table<float, 2>{{1.0F, 2.0F}, {1, 2}}), fails_with("extent 1"));
  EXPECT_THAT(bound("offset", table{1, 2}), fails_with<constmem::capacity_error>("8 bytes"));
  EXPECT_THAT(bound("misspelt", 1), fails_with<constmem::build_error>("misspelt"));
}

__global__ void uses_shared(cuda::std::span<const int> values, int* out) {
  extern __shared__ int room[];
  room[20'000] = values[0];
  *out = room[20'000 + threadIdx.x];
}

TEST_F(symbols, prepare_gives_the_function_to_the_runtimes_calls) {
  const device_array<int> out{1};
  const constmem::launch_config large{1, 1, 100'000};
  EXPECT_THAT([&] { launch(uses_shared, large, table{4}, out.get()); },
              fails_with("shared memory"));
  must(cudaFuncSetAttribute(constmem::prepare(uses_shared, large, table{4}, out.get()),
                            cudaFuncAttributeMaxDynamicSharedMemorySize, 100'000));
  launch(uses_shared, large, table{4}, out.get());
  EXPECT_THAT(out.read(), ElementsAre(4));

  const constmem::jit::program program{"__global__ void __launch_bounds__(96) run(int) {}"};
  const std::pair<constmem::kernel_function, int> functions[] = {
      {constmem::prepare<with_both, 32>({1, 1}, table{1}, out.get()), 32},
      {constmem::prepare<with_both, 64>({1, 1}, known(table{1}), out.get()), 64},
      {constmem::prepare<with_both, 128>({1, 1}, tuned(table{1}), out.get()), 128},
      {constmem::prepare(program.kernel("run"), {1, 1}, 0), 96}};
  for (const auto& [function, most_threads] : functions) {
    cudaFuncAttributes attributes{};
    int blocks = 0;
    must(cudaFuncSetAttribute(function, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    must(cudaFuncGetAttributes(&attributes, function));
    must(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 32, 0));
    EXPECT_EQ(attributes.maxThreadsPerBlock, most_threads);
    EXPECT_EQ(attributes.preferredShmemCarveout, 50);
    EXPECT_GT(blocks, 0);
  }
  const char* name = nullptr;
  must(cudaFuncGetName(&name, functions[0].first));
  EXPECT_THAT(std::string{name}.substr(0, 64), HasSubstr("with_both"));
}

}  // namespace symbols_test
