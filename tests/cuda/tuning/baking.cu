// Built with -fmad=false and -ftz=true.

#include <constmem/cache.hpp>

#include <thread>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"

namespace {

[[maybe_unused]] const int few_modules = setenv("CONSTMEM_LOADED_MODULES", "4", 1);

using constmem::place;
using constmem::placed;
using constmem::table;
using cuda::std::span;
using testing::ElementsAre;
using baking = gpu_test;

std::size_t entries_on_disk() { return constmem::cache_usage().entries; }

__device__ void arithmetic(span<const float> values, float x, float tiny, float* out) {
  out[0] = x * values[0] + values[1];
  out[1] = tiny * values[0];
}

TEST_F(baking, keeps_the_files_floating_point_flags) {
  const float x = 1 + 0x1p-12F;
  const device_array<float> out{2};
  // Fused, the first would be 2^-24; unflushed, the second would not be 0.
  constmem::launch<arithmetic>({1, 1}, placed<place::baked>(table{x, -(1 + 0x1p-11F)}), x, 1e-40F,
                               out.get());
  EXPECT_THAT(out.read(), ElementsAre(0.0F, 0.0F));
}

__device__ int counter;
__constant__ int coefficient;
CONSTMEM_GLOBAL_ARRAY(int, results);

__device__ void counts(span<const int> values) { atomicAdd(&counter, values[0]); }
__device__ void scales(span<const int> values, int* out) { *out = coefficient * values[0]; }
__device__ void stores(span<const int> values) { results[0] = values[0]; }

TEST_F(baking, never_duplicates_a_users_variable) {
  const auto baked = placed<place::baked>(table{3});
  const device_array<int> out{1};
  int value = 5;
  must(cudaMemcpyToSymbol(coefficient, &value, sizeof value));
  results.resize(1);
  constmem::launch<counts>({1, 2}, baked);
  constmem::launch<scales>({1, 1}, baked, out.get());
  constmem::launch<stores>({1, 1}, baked);
  must(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  EXPECT_EQ(value, 6);
  EXPECT_THAT(out.read(), ElementsAre(15));
  EXPECT_THAT(results.to_host(), ElementsAre(3));
}

template <int Factor>
__device__ void multiply(span<const int> values, double angle, int* out) {
  if (values[0] < 0) printf("negative\n");
  *out = Factor * values[0] * static_cast<int>(cos(angle));
}

void bake_a_lambda(int* out) {
  constmem::launch([=] __device__(span<const int> values) { *out = values[0]; }, {1, 1},
                   placed<place::baked>(table{9}));
}

TEST_F(baking, takes_templates_lambdas_and_the_maths_library) {
  const device_array<int> out{3};
  constmem::launch<multiply<2>>({1, 1}, placed<place::baked>(table{5}), 0.0, out.get());
  constmem::launch<multiply<3>>({1, 1}, placed<place::baked>(table{5}), 0.0, out.get() + 1);
  bake_a_lambda(out.get() + 2);
  EXPECT_THAT(out.read(), ElementsAre(10, 15, 9));
}

TEST_F(baking, can_be_done_ahead_and_once_for_many_threads) {
  const device_array<int> out{8};
  const std::size_t before = entries_on_disk();
  constmem::prepare<multiply<2>>({1, 1}, placed<place::baked>(table{100}), 0.0, out.get());
  EXPECT_EQ(entries_on_disk(), before + 1);
  EXPECT_THAT(out.read(), testing::Each(0));
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      constmem::launch<multiply<2>>({1, 1}, placed<place::baked>(table{100 + thread % 2}), 0.0,
                                    out.get() + thread);
    });
  }
  threads.clear();
  EXPECT_THAT(out.read(), ElementsAre(200, 202, 200, 202, 200, 202, 200, 202));
  EXPECT_EQ(entries_on_disk(), before + 2);
}

TEST_F(baking, unloads_old_modules_but_none_that_a_graph_needs) {
  const device_array<int> out{2};
  const owned_stream stream;
  const auto run = [&](int value, int* to) {
    constmem::launch<multiply<2>>({1, 1, stream}, placed<place::baked>(table{value}), 0.0, to);
  };
  run(500, out.get() + 1);  // Under compute-sanitizer, an unload during a capture would end it.
  const captured_graph work{stream, [&] { run(500, out.get()); }};
  for (int value = 0; value < 12; ++value) {
    run(value % 8, out.get() + 1);
    EXPECT_THAT(out.read(), ElementsAre(0, 2 * (value % 8)));
  }
  // With no entry on disk, only a module that was unloaded has to be built again.
  constmem::clear_cache();
  for (int value = 0; value < 8; ++value) run(value, out.get() + 1);
  EXPECT_GE(entries_on_disk(), 4U);
  work.replay(stream);
  EXPECT_EQ(out.read().front(), 1000);
}

}  // namespace
