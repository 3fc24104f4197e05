#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_for.cuh>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"

namespace thrust_test {

void look_up(constmem::constant_span<int> view, int* out, cudaStream_t stream) {
  thrust::for_each_n(thrust::cuda::par.on(stream), thrust::make_counting_iterator(0), 3,
                     [=] __device__(int i) { out[i] = view[2 - i]; });
  must(cub::DeviceFor::Bulk(3, [=] __device__(int i) { out[i] += 10 * view[i]; }, stream));
}

TEST_F(gpu_test, a_leases_view_goes_into_thrust_and_cub) {
  const owned_stream stream;
  const device_array<int> out{3};
  const constmem::lease held{constmem::table{1, 2, 3}, stream};
  look_up(held.view(), out.get(), stream.get());
  EXPECT_THAT(out.read(), testing::ElementsAre(13, 22, 31));
}

}  // namespace thrust_test
