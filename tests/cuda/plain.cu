// Plain tables, with kernels as other people write them. It has no LTO code.

#include <constmem/cuda/jit.hpp>

#include <cuda.h>

#include <random>

#include "cuda/checker.cuh"
#include "cuda/clears_shared.cuh"
#include "cuda/driver_api.hpp"
#include "cuda/fixture.hpp"

namespace plain_test {

using constmem::place;
using constmem::placed;
using constmem::table;
using cuda::std::span;
using promises::run_of;
using testing::Each;
using testing::ElementsAre;
using plain = gpu_test;

__device__ void by_ldg(const int* values, int* out) {
  out[threadIdx.x] = __ldg(&values[threadIdx.x]);
}
__global__ void kernel_by_ldg(const int* __restrict__ values, int* out) { by_ldg(values, out); }

void lambda_by_ldg(const table<int>& values, int* out) {
  constmem::launch([=] __device__(span<const int> all) { by_ldg(all.data(), out); }, {1, 32},
                   values);
}

TEST_F(plain, a_table_stays_in_global_memory_in_every_launch_form) {
  const table values{run_of(1, 32)};
  const device_array<int> out{32};
  const auto source =
      constmem::jit::program{
          "__global__ void run(const int* t, int* y) { y[threadIdx.x] = __ldg(t + threadIdx.x); }"}
          .kernel("run");
  const std::vector<std::function<void()>> forms{
      [&] { constmem::launch<by_ldg>({1, 32}, values, out.get()); },
      [&] { constmem::launch(kernel_by_ldg, {1, 32}, values, out.get()); },
      [&] { constmem::launch(source, {1, 32}, values, out.get()); },
      [&] { lambda_by_ldg(values, out.get()); },
      [&] { constmem::launch<clears_shared>({1, 32, 1000}, values, out.get()); }};
  constmem::retune();
  for (int round = 0; round < 500; ++round) {
    out.assign(std::vector(32, 0));
    forms[static_cast<std::size_t>(round) % forms.size()]();
    ASSERT_EQ(out.read(), run_of(1, 32)) << round;
  }
  EXPECT_THAT(constmem::placements(), testing::IsEmpty());
}

__device__ void rotate(span<const float> t, const float* x, unsigned* out) {
  const float a = x[threadIdx.x];
  const float b = x[threadIdx.x + 256];
  out[threadIdx.x] = __float_as_uint((a * t[0] - b * t[1]) * (a * t[1] + b * t[0]));
}

TEST_F(plain, the_same_launch_gives_the_same_bits) {
  std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed)
  std::vector<float> inputs(512);
  for (float& each : inputs) each = std::uniform_real_distribution{-1.0F, 1.0F}(random);
  const device_array<float> x{inputs};
  const device_array<unsigned> out{256};
  std::vector<unsigned> first;
  for (int round = 0; round < 100; ++round) {
    constmem::launch<rotate>({1, 256}, table{0.6F, 0.8F}, x.get(), out.get());
    if (round == 0) first = out.read();
    ASSERT_EQ(out.read(), first) << round;
  }
}

__device__ void raise_flag(span<const int> values, int* flag) { atomicAdd(flag, values[0]); }

__global__ void await_flag(volatile int* flag, int wanted, int* seen) {
  for (const long long until = clock64() + 10'000'000'000; *flag < wanted && clock64() < until;) {
  }
  *seen = *flag;
}

// It also fills several slabs of pinned memory behind a running kernel.
TEST_F(plain, launches_run_beside_a_resident_kernel_that_waits_for_them) {
  if (is_light()) GTEST_SKIP() << "needs kernels that overlap";
  const owned_stream resident;
  const owned_stream other;
  const device_array<int> flags{2};
  constmem::launch<raise_flag>({1, 1, other}, table{0}, flags.get());
  await_flag<<<132, 32, 0, resident.get()>>>(flags.get(), 200, flags.get() + 1);
  for (int round = 0; round < 200; ++round)
    constmem::launch<raise_flag>({1, 1, other}, table{std::vector(15'000, 1)}, flags.get());
  EXPECT_THAT(flags.read(), ElementsAre(200, 200));
}

struct model {
  int bias;
  constmem::vector<int> weights;
};
using matrix = cuda::std::mdspan<const int, cuda::std::dextents<int, 2>>;
using cube = cuda::std::mdspan<const int, cuda::std::extents<std::size_t, cuda::std::dynamic_extent,
                                                             1, cuda::std::dynamic_extent>>;

__global__ void takes_views(span<const int> flat, char odd, span<const int, 2> pair, matrix rows,
                            cube deep, const int* pointer, const model& packed,
                            span<const int> none, int* out) {
  out[0] =
      flat.back() + odd + pair[1] + rows(1, 0) + deep(1, 0, 0) + pointer[0] + packed.weights[1];
  out[1] = static_cast<int>(flat.size() * 1000 + rows.extent(1) * 100 + deep.extent(2) * 10 +
                            none.size());
}

TEST_F(plain, a_global_kernel_takes_spans_mdspans_pointers_and_records) {
  const auto source = constmem::jit::program{R"(
    #include <cuda/std/mdspan>
    #include <cuda/std/span>
    using namespace cuda::std;
    struct model { int bias; constmem::vector<int> weights; };
    __global__ void run(span<const int> flat, char odd, span<const int, 2> pair, mdspan<const int, dextents<int, 2>> rows,
        mdspan<const int, extents<size_t, dynamic_extent, 1, dynamic_extent>> deep, const int* pointer, const model& packed,
        span<const int> none, int* out) {
      out[0] = flat.back() + odd + pair[1] + rows(1, 0) + deep(1, 0, 0) + pointer[0] + packed.weights[1];
      out[1] = flat.size() * 1000 + rows.extent(1) * 100 + deep.extent(2) * 10 + none.size();
    })"}
                          .kernel("run");
  const auto check = [](const auto& kernel) {
    const device_array<int> out{2};
    const auto run = [&](const table<int>& pair) {
      constmem::launch(kernel, {1, 1}, table{0, 0, 1}, 20, pair,
                       table<int, 2>{{0, 0, 0, 4000, 0, 0}, {2, 3}},
                       table<int, 3>{{0, 0, 50'000, 0}, {2, 1, 2}}, table{600'000},
                       constmem::record<model>{{0, {0, 7'000'000}}}, table<int>{}, out.get());
    };
    run({0, 300});
    EXPECT_THAT(out.read(), ElementsAre(7'654'321, 3320));
    EXPECT_THAT([&] { run({1}); }, fails_with("static extent 0 is 2"));
  };
  check(takes_views);
  check(source);
}

struct alignas(128) line {
  int value;
};
__constant__ float beside_the_arena = 1;

__global__ void misalignment(constmem::constant_ref<line> one, constmem::constant_span<line> many,
                             int* out) {
  auto addresses =
      reinterpret_cast<std::uintptr_t>(&*one) | reinterpret_cast<std::uintptr_t>(many.data());
  asm("" : "+l"(addresses));  // Or the compiler assumes the answer.
  *out = static_cast<int>(addresses % 128) + static_cast<int>(beside_the_arena) + one->value;
}

TEST_F(plain, the_arena_is_aligned_beside_other_constants) {
  const device_array<int> out{1};
  const constmem::lease held{table<line>{line{}}};
  constmem::launch(misalignment, {1, 1}, constmem::record{line{10}}, held.view(), out.get());
  EXPECT_THAT(out.read(), ElementsAre(11));
}

__constant__ int grid_symbol[4][8];
__global__ void read_grid(int* out) { *out = grid_symbol[2][1]; }

TEST_F(plain, a_table_is_bound_only_to_an_array_with_its_rows) {
  const device_array<int> out{1};
  const auto run = [&](const auto& values) {
    constmem::launch(read_grid, {1, 1}, constmem::bind(grid_symbol, values), out.get());
  };
  EXPECT_THAT(([&] { run(table<int, 2>{run_of(0, 6), {3, 2}}); }),
              fails_with("bound array", "is 8", "is 2"));
  run(table<int, 2>{run_of(0, 24), {3, 8}});
  EXPECT_THAT(out.read(), ElementsAre(17));
  run(table{run_of(100, 18)});
  EXPECT_THAT(out.read(), ElementsAre(117));
}

__global__ void uses_shared(span<const int> values, int* out) {
  extern __shared__ int words[];
  *out = words[20'000] = values[0];
}

TEST_F(plain, a_configuration_owns_its_attributes_and_takes_the_order_of_the_chevrons) {
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  const owned_stream stream;
  const int shared_bytes = 100'000;
  const constmem::launch_config config{1, 1, stream, shared_bytes, {priority}};
  const constmem::launch_config chevrons{1, 1, shared_bytes, stream};
  EXPECT_EQ(config.attributes.get().at(0).id, cudaLaunchAttributePriority);
  EXPECT_EQ(chevrons.stream.get(), stream.get());
  const device_array<int> out{1};
  EXPECT_THAT([&] { constmem::launch(uses_shared, chevrons, table{5}, out.get()); },
              fails_with("100000 bytes of dynamic shared memory"));
  must(
      cudaFuncSetAttribute(uses_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  constmem::launch(uses_shared, config, table{5}, out.get());
  EXPECT_THAT(out.read(), ElementsAre(5));
}

CONSTMEM_GLOBAL_ARRAY(int, shared_counts);
__global__ void count_once() { atomicAdd(&shared_counts[0], 1); }

TEST_F(plain, green_contexts_share_the_primary_ones_tables_leases_and_globals) {
  const device_array<promises::tally> counts{1};
  shared_counts.assign({0});
  const std::array values{table{111}, table{222}};
  unsigned launches = 0;
  for (int generation = 0; generation < 2; ++generation) {
    const std::array<green_context, 2> greens{green_context{0}, green_context{1}};
    for (const promises::form& form : promises::forms()) {
      for (const std::size_t turn : {0U, 1U, 0U}) {
        greens[turn].run([&] {
          checker::launch(form.name, nullptr, values[turn], {values[turn].values()[0], 1},
                          counts.get());
          must(cudaStreamSynchronize(nullptr));
        });
        ++launches;
      }
    }
    greens[0].run([] {
      shared_counts.resize(shared_counts.size() + 1);
      count_once<<<1, 1>>>();
      must(cudaStreamSynchronize(nullptr));
    });
  }
  EXPECT_EQ(counts.read().front(), (promises::tally{launches, 0}));
  EXPECT_THAT(shared_counts.to_host(), ElementsAre(2, 0, 0));
}

TEST_F(plain, run_time_source_takes_a_tensor_map_and_clusters_as_nvrtc_gives_them) {
  if (gpu_generation() < 9) GTEST_SKIP() << "needs sm_90";
  const constmem::jit::program program{R"(
    struct alignas(64) CUtensorMap { unsigned long long words[16]; };
    __global__ void fetch(const __grid_constant__ CUtensorMap map, const int* t, int* out) {
      __shared__ alignas(128) int tile[32];
      __shared__ unsigned long long barrier;
      const unsigned to = __cvta_generic_to_shared(tile), done = __cvta_generic_to_shared(&barrier);
      asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(done));
      asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0}], [%2];"
                   :: "r"(to), "l"(&map), "r"(done) : "memory");
      for (int ready = 0, tries = 0; !ready && tries < 1000000; ++tries)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }" : "=r"(ready) : "r"(done) : "memory");
      *out = tile[5] + t[0];
    }
    __global__ void __cluster_dims__(2) in_cluster(const int* t, int* out) {
      unsigned blocks;
      asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
      *out = t[0] + blocks;
    })"};
  const device_array<int> data{run_of(0, 32)};
  const device_array<int> out{1};
  CUtensorMap map{};
  const cuuint64_t size = 32;
  const cuuint32_t box = 32;
  const cuuint32_t step = 1;
  DRIVER(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1U, data.get(), &size, &size,
         &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  const table hundred{100};
  constmem::launch(program.kernel("fetch"), {1, 1}, map, hundred, out.get());
  EXPECT_THAT(out.read(), ElementsAre(105));
  out.assign({0});
  constmem::tune(program.kernel("fetch"), {1, 1}, map, constmem::tuned(hundred), out.get());
  EXPECT_THAT(out.read(), ElementsAre(105));
  EXPECT_THAT(
      [&] {
        constmem::launch(program.kernel("fetch"), {1, 1}, map, placed<place::shared>(hundred),
                         out.get());
      },
      fails_with("CUtensorMap"));

  const auto in_cluster = [&](const auto& values) {
    out.assign({0});
    constmem::launch(program.kernel("in_cluster"), {2, 1}, values, out.get());
    return out.read().front();
  };
  EXPECT_THAT((std::array{in_cluster(hundred), in_cluster(placed<place::shared>(hundred)),
                          in_cluster(constmem::known(hundred))}),
              Each(102));
}

}  // namespace plain_test
