// Argument types, launch options and errors.

#define LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE  // CUDA 12.4 hides stream_ref without it.
#include <cooperative_groups.h>
#include <cuda/stream_ref>

#include <thread>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"
#include "support/places.hpp"

namespace launch_test {

using constmem::place;
using constmem::placed;
using constmem::table;
using cuda::std::span;
using promises::run_of;
using testing::ElementsAre;
using launch = checked_gpu_test;

auto anywhere(table<int> values) {
  return placed<place::global, place::shared, place::parameter>(std::move(values));
}

struct alignas(128) line {
  int value;
};

template <class T>
__device__ bool is_aligned(span<const T> values) {
  auto address = reinterpret_cast<std::uintptr_t>(values.data());
  asm("" : "+l"(address));  // Or the compiler assumes the answer.
  return address % alignof(T) == 0;
}

__device__ void mixed(span<const char> odd, int* out, span<const double> wide,
                      span<const line> lines, span<const float4> vectors) {
  extern __shared__ char own[];
  own[threadIdx.x] = 100;
  __syncthreads();
  out[0] =
      odd[2] + static_cast<int>(wide[0]) + lines[1].value + static_cast<int>(vectors[0].w) + own[4];
  out[1] = static_cast<int>(is_aligned(wide) && is_aligned(lines) && is_aligned(vectors));
}

TEST_F(launch, tables_of_mixed_alignment_lie_beside_the_users_shared_memory) {
  const table<char> odd{'\1', '\2', '\3'};
  const table<line> lines{line{0}, line{20}};
  const table<float4> vectors{float4{0, 0, 0, 4000}};
  in_each_cuda_place([&](auto where) {
    const device_array<int> out{2};
    constexpr place here = decltype(where)::value;
    constmem::launch<mixed>({1, 5, nullptr, 5}, placed<here>(odd), out.get(),
                            placed<here>(table{50'000.0}), placed<here>(lines),
                            placed<here>(vectors));
    EXPECT_THAT(out.read(), ElementsAre(54'123, 1));
  });
  const device_array<int> out{2};
  constmem::launch<mixed>({1, 5, nullptr, 5}, placed<place::parameter>(odd), out.get(),
                          placed<place::constant>(table{50'000.0}), placed<place::shared>(lines),
                          placed<place::baked>(vectors));
  EXPECT_THAT(out.read(), ElementsAre(54'123, 1));
}

__device__ void read_from_every_thread(span<const int> values, promises::expectation expected,
                                       promises::tally* counts) {
  bool right = static_cast<int>(values.size()) == expected.count;
  for (int index = 0; right && index < expected.count; ++index)
    right = values[index] == expected.first + index;
  if (!right) atomicAdd(&counts->wrong, 1U);
}

TEST_F(launch, a_block_of_any_shape_stages_a_table_of_any_length) {
  int first = 0;  // Never the same twice, so that what an earlier block left cannot pass.
  for (const dim3 block : {dim3{1}, dim3{33}, dim3{5, 3, 2}}) {
    const int threads = static_cast<int>(block.x * block.y * block.z);
    for (int count = 1; count < 40 * threads; count += 3) {
      const table values{run_of(++first, static_cast<std::size_t>(count))};
      constmem::launch<read_from_every_thread>({1, block}, placed<place::shared>(values),
                                               promises::expectation{first, count}, counts());
    }
  }
}

struct scaled {
  int factor;
  __device__ void operator()(span<const int> values, int* out) const { *out = factor * values[1]; }
};

template <class T>
__device__ void second_of(const T* values, long long offset, T* out) {
  *out = values[1] + static_cast<T>(offset);
}

void launch_lambdas(const table<int>& values, int* out) {
  const int captured = 1000;
  constmem::launch([=] __device__(auto all) { out[0] = all[1] + captured; }, {1, 1},
                   placed<place::parameter>(values));
  constmem::launch([=] __host__
                   __device__(span<const int> all, int at) { out[at] = all[2] + captured; },
                   {1, 1}, placed<place::parameter>(values), 1);
}

TEST_F(launch, takes_functors_lambdas_templates_bounds_and_stream_refs) {
  const table values{1, 2, 3};
  const device_array<int> out{4};
  const owned_stream stream;
  launch_lambdas(values, out.get());
  constmem::launch<constmem::bounds{64, 2}>(scaled{7}, {1, 1, cuda::stream_ref{stream.get()}},
                                            values, out.get() + 2);
  const auto fixed = placed<place::global>(values);
  const auto run = [&](int threads) {
    constmem::launch<second_of<int>, constmem::bounds{64}>({1, threads}, fixed, 10, out.get() + 3);
  };
  EXPECT_THAT([&] { run(128); }, fails_with("launching", "second_of<int>", "at most 64 threads"));
  run(64);
  EXPECT_THAT(out.read(), ElementsAre(1002, 1003, 14, 12));
}

__device__ void corner(
    cuda::std::mdspan<const int, cuda::std::extents<int, cuda::std::dynamic_extent, 3>> matrix,
    span<const int, 3> row, int* out) {
  *out = matrix(matrix.extent(0) - 1, 1) * 100 + row[2];
}

TEST_F(launch, gives_matrices_as_mdspans_and_checks_static_extents) {
  table<int, 2> matrix{{1, 2, 3, 4, 5, 6}, {2, 3}};
  const device_array<int> out{1};
  in_each_cuda_place([&](auto where) {
    out.assign({0});
    constmem::launch<corner>({1, 1}, placed<decltype(where)::value>(matrix),
                             placed<decltype(where)::value>(matrix.row(0)), out.get());
    EXPECT_THAT(out.read(), ElementsAre(503));
  });
  const auto run = [&](const table<int>& row) {
    constmem::launch<corner>({1, 1}, placed<place::global>(matrix), placed<place::global>(row),
                             out.get());
  };
  EXPECT_THAT(([&] { run({1, 2}); }), fails_with("static extent 0 is 3", "is 2"));
  matrix.assign({1, 2, 3, 4, 5, 6}, {3, 2});
  EXPECT_THAT(([&] { run({1, 2, 3}); }), fails_with("static extent 1 is 3", "is 2"));
}

__global__ void count_from(int first, int* out) {
  out[threadIdx.x] = first + static_cast<int>(threadIdx.x);
}

__global__ void in_constant(constmem::constant_span<int> values, promises::expectation expected,
                            promises::tally* counts) {
  checker::of_span(values, expected, counts, 0);
}

__global__ void slowly(constmem::constant_span<int> values, promises::expectation expected,
                       promises::tally* counts) {
  checker::of_span(values, expected, counts, 10'000'000);
}

__constant__ int bound[100];

__global__ void in_symbol(promises::expectation expected, promises::tally* counts) {
  checker::check(bound, -1, expected, counts);
}

TEST_F(launch, copies_device_values_in_stream_order_and_at_each_replay) {
  const device_array<int> made{101};
  const owned_stream stream;
  const constmem::launch_config config{1, checker::threads, stream};
  const auto values = constmem::from_device(span<int>{made.get() + 1, 100});
  const auto make_and_check = [&](int first) {
    const promises::expectation expected{first, 100};
    count_from<<<1, 100, 0, stream.get()>>>(first, made.get() + 1);
    constmem::launch<checker::of_span>(config, values, expected, count_one(), 0);
    constmem::launch<checker::of_span>(config, placed<place::shared>(values), expected, count_one(),
                                       0);
    constmem::launch(in_constant, config, values, expected, count_one());
    constmem::launch(in_symbol, config, constmem::bind(bound, values), expected, count_one());
    const constmem::lease held{values, stream};
    count_from<<<1, 100, 0, stream.get()>>>(-5, made.get() + 1);
    constmem::launch<checker::of_span>(config, held.view(), expected, count_one(), 0);
  };
  for (int first = 0; first < 20; ++first) make_and_check(first);
  const captured_graph work{stream, [&] { make_and_check(77); }};
  work.replay(stream);
}

__global__ void three_tables(constmem::constant_span<int> first,
                             constmem::constant_span<int> second,
                             constmem::constant_span<int> third, int start,
                             promises::tally* counts) {
  checker::wait_for(20'000);
  for (const auto& each : {first, second, third})
    checker::of_span(each, {start++, 4096}, counts, 0);
}

TEST_F(launch, tables_that_fill_the_arena_are_not_evicted_by_other_threads) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      const owned_stream stream;
      const std::array own{table{run_of(thread, 4096)}, table{run_of(thread + 1, 4096)},
                           table{run_of(thread + 2, 4096)}};
      for (int round = 0; round < (is_light() ? 10 : 500); ++round) {
        if (thread % 2 == 0) {
          check("constant", stream, round, 1 + round * 17 % 3000);
          continue;
        }
        constmem::launch(three_tables, {1, checker::threads, stream}, own[0], own[1], own[2],
                         thread, counts());
        launches += 3;
      }
    });
  }
}

__global__ void keep_reading(constmem::constant_span<int> values, const volatile int* stop,
                             promises::tally* counts) {
  bool bad = false;
  for (unsigned i = 0; *stop == 0 && i < (1U << 24); ++i)
    bad = bad || values[(i + *stop) % 4] != static_cast<int>((i + *stop) % 4);
  if (bad && *stop == 0) atomicAdd(&counts->wrong, 1U);
}

// The programming guide does not promise this. The arena rests on it.
TEST_F(launch, a_range_is_updated_beside_a_running_reader) {
  if (is_light()) GTEST_SKIP() << "needs kernels that overlap";
  const owned_stream reader;
  const owned_stream writer;
  const device_array<int> stop{1};
  constmem::launch(in_constant, {1, 1, writer}, table{0}, promises::expectation{0, 1}, count_one());
  const constmem::lease held{table{0, 1, 2, 3}, reader};
  keep_reading<<<64, 32, 0, reader.get()>>>(held.view(), stop.get(), counts());
  for (int value = 0; value < 30'000; ++value) {
    const constmem::lease neighbour{table{value}, writer};
    in_constant<<<16, 32, 0, writer.get()>>>(neighbour.view(), {value, 1}, counts());
    launches += 16;
  }
  writer.finish();
  EXPECT_EQ(cudaStreamQuery(reader.get()), cudaErrorNotReady);
  must(cudaMemsetAsync(stop.get(), 4, 1, writer.get()));
}

TEST_F(launch, a_graph_outlives_the_lease_whose_view_it_captured) {
  const owned_stream stream;
  constmem::lease held{table{run_of(5, 100)}, stream};
  in_constant<<<1, 32, 0, stream.get()>>>(held.view(), {5, 100}, count_one());
  const captured_graph work{
      stream, [&] { in_constant<<<1, 32, 0, stream.get()>>>(held.view(), {5, 100}, count_one()); }};
  held.release();
  EXPECT_THAT([&] { return held.view(); }, fails_with("released"));
  for (int round = 0; round < 50; ++round) {
    const constmem::lease other{table{run_of(round, 3000)}, stream};
  }
  work.replay(stream);
}

TEST_F(launch, a_lease_may_outlive_its_stream) {
  for (int first = 0; first < 6; ++first) {
    auto stream = std::make_unique<owned_stream>();
    const constmem::lease held{table{run_of(first, 12'000)}, *stream};
    constmem::launch<checker::of_span>({1, 32, *stream}, held.view(),
                                       promises::expectation{first, 12'000}, count_one(), 0);
    slowly<<<1, 32, 0, stream->get()>>>(held.view(), {first, 12'000}, count_one());
    stream = nullptr;
  }
}

// Unrolled, a table in a constant bank needs no registers, while one in global memory needs many.
__device__ void hungry(span<const int, 128> values, unsigned* out, int rounds) {
  unsigned sum = threadIdx.x;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < 128; ++k) sum = sum * 3 + static_cast<unsigned>(values[k]);
  }
  if (threadIdx.x == 0) *out = sum;
}

TEST_F(launch, blocks_of_1024_threads_run_whatever_registers_each_place_needs) {
  const table values{run_of(0, 128)};
  const device_array<unsigned> out{1};
  unsigned expected = 0;
  for (unsigned step = 0; step < 256; ++step) expected = expected * 3 + step % 128;
  for (int round = 0; round < 60; ++round) {
    out.assign({0});
    constmem::launch<hungry>({1, 1024}, anywhere(values), out.get(), 2);
    ASSERT_THAT(out.read(), ElementsAre(expected));
  }
}

__device__ void whole_grid(span<const int> values, int* out) {
  if (threadIdx.x == 0) atomicAdd(out, values[values.size() - 1]);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x + threadIdx.x == 0) out[1] = out[0];
}

TEST_F(launch, a_cooperative_launch_skips_places_that_would_not_fit_the_device) {
  int multiprocessors = 0;
  must(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  cudaLaunchAttribute cooperative{};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  const table ones{std::vector(15'000, 1)};
  const device_array<int> out{2};
  for (int round = 0; round < 40; ++round) {
    const int blocks = multiprocessors * (round % 2 == 0 ? 1 : 8);
    out.assign({0, 0});
    constmem::launch<whole_grid>({blocks, 64, nullptr, 0, {cooperative}}, anywhere(ones),
                                 out.get());
    ASSERT_THAT(out.read(), ElementsAre(blocks, blocks));
  }
}

TEST_F(launch, programmatic_dependent_launches_are_never_timed) {
  if (gpu_generation() < 9) GTEST_SKIP() << "needs sm_90";
  cudaLaunchAttribute overlapped{};
  overlapped.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlapped.val.programmaticStreamSerializationAllowed = 1;
  const owned_stream stream;
  constmem::retune();
  for (int first = 0; first < 40; ++first) {
    constmem::launch<checker::of_span>({1, 32, stream, 0, {overlapped}},
                                       anywhere(table{run_of(first, 9)}),
                                       promises::expectation{first, 9}, count_one(), 0);
    if (first % 4 == 0) stream.finish();
  }
  EXPECT_THAT(constmem::placements(),
              ElementsAre(testing::Field(&constmem::placement::timings, testing::IsEmpty())));
}

TEST_F(launch, a_failure_names_its_cause_and_the_next_launch_is_right) {
  const table values{run_of(0, 100)};
  const promises::expectation expected{0, 100};
  EXPECT_THAT([&] { constmem::launch(in_constant, {1, 2048}, values, expected, counts()); },
              fails_with("in_constant", "2048 x 1 x 1"));
  EXPECT_THAT(
      [&] {
        constmem::launch(in_symbol, {0, 1}, constmem::bind(bound, values), expected, counts());
      },
      fails_with("in_symbol", "grid of 0"));
  EXPECT_THAT(
      [&] {
        constmem::launch(in_symbol, {1, 1}, constmem::bind(bound, values),
                         constmem::bind(bound, values), expected, counts());
      },
      fails_with("twice"));
  EXPECT_THAT(
      [&] {
        constmem::launch<checker::of_span>({1, 1, nullptr, 1 << 20}, values, expected, counts(), 0);
      },
      fails_with("shared memory"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  constmem::launch(in_constant, {1, 32}, values, expected, count_one());
  constmem::launch(in_symbol, {1, 32}, constmem::bind(bound, values), expected, count_one());
}

}  // namespace launch_test
