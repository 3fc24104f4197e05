#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_select.cuh>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"

namespace thrust_test {

void reverse_with_thrust(constmem::constant_span<int> view, int* out, cudaStream_t stream) {
  thrust::for_each_n(thrust::cuda::par.on(stream), thrust::make_counting_iterator(0), 3,
                     [=] __device__(int i) { out[i] = view[2 - i]; });
}

struct is_above_first {
  constmem::constant_span<int> view;
  __device__ bool operator()(int value) const { return value > view[0]; }
};

TEST_F(gpu_test, a_leases_view_goes_into_thrust_and_cub) {
  const owned_stream stream;
  const device_array<int> reversed{3};
  const device_array<int> selected{3};
  const constmem::lease held{constmem::table{10, 20, 30}, stream};
  reverse_with_thrust(held.view(), reversed.get(), stream.get());

  std::size_t bytes = 1 << 16;
  const device_array<char> scratch{bytes};
  must(cub::DeviceSelect::If(scratch.get(), bytes, reversed.get(), selected.get(),
                             selected.get() + 2, 3, is_above_first{held.view()}, stream.get()));
  EXPECT_THAT(selected.read(), testing::ElementsAre(30, 20, 2));
}

}  // namespace thrust_test
