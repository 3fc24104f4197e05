// A file with much device code: the transport example, for 32 sizes of block. With WITH_CONSTMEM it
// is ported, and is compiled twice as constmem_enable_baking does.

#include <utility>

#include "../../examples/transport/model.hpp"

#ifdef WITH_CONSTMEM
#include <constmem/constmem.cuh>
#endif

__constant__ transport::config c_config;
__constant__ transport::material c_materials[transport::most_materials];

#include "../../examples/transport/kernel.cuh"

namespace transport {

template <int Rounds>
__global__ void several(const unsigned char* labels, unsigned* tally) {
  random_state random;
  curand_init(c_config.seed, threadIdx.x, 0, &random);
  packet moving = emit(curand_uniform4(&random));
  unsigned count = 0;
  for (int each = 0; each < Rounds * c_config.steps; ++each) {
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      if (!step(moving, curand_uniform4(&random), labels, tally, count))
        moving = emit(curand_uniform4(&random));
    }
  }
  atomicAdd(&collisions, count);
}

template <int... Index>
void launch_each([[maybe_unused]] const config& given, const unsigned char* labels, unsigned* tally,
                 std::integer_sequence<int, Index...> /*kernels*/) {
#ifdef WITH_CONSTMEM
  (constmem::launch(several<Index + 1>, {1, 32}, constmem::bind(c_config, constmem::tuned(given)),
                    labels, tally),
   ...);
#else
  for (const auto kernel : {several<Index + 1>...}) kernel<<<1, 32>>>(labels, tally);
#endif
}

void launch_all(const config& given, const unsigned char* labels, unsigned* tally) {
  launch_each(given, labels, tally, std::make_integer_sequence<int, 32>{});
}

}  // namespace transport
