#include <bit>
#include <limits>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"
#include "support/places.hpp"

namespace record_test {

using constmem::placed;
using testing::ElementsAre;
using record = gpu_test;

enum class mode : char { off, low, high };

struct base {
  mode kind;
  float3 direction;
};

struct layer {
  constmem::string name;
  constmem::vector<constmem::vector<short>> lists;
};

struct model : base {
  int grid[2][2];
  double2 pair;
  constmem::vector<layer> layers;
  constmem::device_ptr<int> out;
};

__host__ __device__ int summary(const model& value) {
  int sum = static_cast<int>(value.kind) + static_cast<int>(value.direction.z + value.pair.y) +
            value.grid[1][1];
  for (const layer& each : value.layers) {
    for (const char letter : each.name) sum = sum * 3 + letter;
    for (const auto& list : each.lists) {
      for (std::size_t i = 0; i < list.size(); ++i) sum = sum * 2 + list[i];
    }
  }
  return sum;
}

__device__ void summarise(const model& value) { *value.out = summary(value); }

__global__ void summarise_constant(constmem::constant_ref<model> value) { summarise(value); }

TEST_F(record, reads_the_same_in_every_place_as_on_the_host) {
  const device_array<int> out{1};
  constmem::record<model> packed{{{mode::high, {0, 0, 30}},
                                  {{0, 0}, {0, 400}},
                                  {0, 5000},
                                  {{"first", {{1, 2, 3}, {}, {4}}}, {"", {}}},
                                  constmem::device_ptr{out.get()}}};
  const auto expect_summary = [&] {
    EXPECT_THAT(out.read(), ElementsAre(summary(packed.value())));
    packed.modify([](model& value) { value.layers.back().name += "x"; });
  };
  in_each_cuda_place([&](auto where) {
    const std::uint64_t uploads = constmem::usage().uploads;
    constmem::launch<summarise>({1, 1}, placed<decltype(where)::value>(packed));
    EXPECT_LE(constmem::usage().uploads, uploads + 1);
    expect_summary();
  });
  constmem::launch(summarise_constant, {1, 1}, packed);
  expect_summary();
  const constmem::lease held{packed};
  summarise_constant<<<1, 1>>>(held.view());
  expect_summary();
}

__device__ void copy_bits(cuda::std::span<const float> values, unsigned* out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = __float_as_uint(values[i]);
}

TEST_F(record, every_bit_pattern_survives_every_place) {
  using limits = std::numeric_limits<float>;
  const constmem::table values{1.0F / 3, -limits::infinity(), std::bit_cast<float>(0x7f812345U),
                               -0.0F, limits::denorm_min()};
  in_each_cuda_place([&](auto where) {
    const device_array<unsigned> out{5};
    constmem::launch<copy_bits>({1, 1}, placed<decltype(where)::value>(values), out.get());
    EXPECT_THAT(out.read(), ElementsAre(0x3eaaaaabU, 0xff800000U, 0x7f812345U, 0x80000000U, 1U));
  });
}

}  // namespace record_test
