// Codebook dequantisation: each byte names one of 256 pairs of weights, a table of 2 KiB.

#define SYMBOL_BYTES 2048
#include "by_hand.cuh"

namespace bench {
namespace {

constexpr std::size_t code_count = 1 << 24;
constexpr unsigned block_threads = 256;
constexpr unsigned pairs_each = 4;

__device__ void dequantise(span<const float2> codebook, const uchar2* __restrict__ codes,
                           float4* __restrict__ weights, float scale) {
  for (unsigned k = 0; k < pairs_each; ++k) {
    const unsigned at = (blockIdx.x * pairs_each + k) * block_threads + threadIdx.x;
    const uchar2 code = codes[at];
    const float2 first = codebook[code.x];
    const float2 second = codebook[code.y];
    weights[at] = {scale * first.x, scale * first.y, scale * second.x, scale * second.y};
  }
}

void run(const compare& in_turn) {
  constexpr float scale = 0.5F;
  const std::vector<float> entries = random_floats(512, 2);
  std::vector<float2> codebook(256);
  std::memcpy(codebook.data(), entries.data(), entries.size() * sizeof(float));
  std::vector<unsigned char> codes;
  std::vector<float> expected;
  for (const float each : random_floats(code_count, 1, 0, 255.99F)) {
    const float2 pair = codebook[codes.emplace_back(static_cast<unsigned char>(each))];
    expected.insert(expected.end(), {scale * pair.x, scale * pair.y});
  }
  const device_array<unsigned char> input{codes};
  const device_array<float> output{expected.size()};
  const auto* in = reinterpret_cast<const uchar2*>(input.get());
  auto* out = reinterpret_cast<float4*>(output.get());
  const constmem::launch_config config{code_count / 2 / pairs_each / block_threads, block_threads};
  const by_hand::places<dequantise, float2> hand{codebook, config.grid, config.block};
  compare_kernels(in_turn,
                  {hand.constant(in, out, scale), hand.parameter<2048>(in, out, scale),
                   hand.shared(in, out, scale), hand.global(in, out, scale),
                   plain<dequantise>(config, table{codebook}, in, out, scale),
                   knowing<dequantise>(config, table{codebook}, in, out, scale),
                   tuning<dequantise>(config, table{codebook}, in, out, scale)},
                  output, expected.size(),
                  [&](const std::string& name, const std::vector<float>& result) {
                    expect_close(name, result, expected);
                  });
}

[[maybe_unused]] const bool added = add_case("workload/dequantisation", run);

}  // namespace
}  // namespace bench
