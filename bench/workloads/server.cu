// A server: 16 threads, and each request brings its own filter for a short signal.

#include <span>

#include "timing.cuh"

namespace bench {
namespace {

constexpr int thread_count = 16;
constexpr int requests = 300;
constexpr unsigned tap_count = 48;
constexpr unsigned most_taps = 64;
constexpr unsigned samples = 2048;
constexpr unsigned block_threads = 256;

struct alignas(16) filter {
  float taps[most_taps];
};

// A slot for each thread, so that none needs a lock.
__constant__ filter slots[thread_count];

__device__ void respond(span<const float> taps, const float* __restrict__ signal,
                        float* __restrict__ response) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < static_cast<int>(taps.size()); ++k)
    sum = fmaf(taps[k], (signal + at)[k], sum);
  response[at] = sum;
}

__global__ void respond_from_slot(int slot, unsigned count, const float* signal, float* response) {
  respond({slots[slot].taps, count}, signal, response);
}

__global__ void respond_from_parameter(const __grid_constant__ filter given, unsigned count,
                                       const float* signal, float* response) {
  respond({given.taps, count}, signal, response);
}

void run(const compare& in_turn) {
  constexpr std::size_t total = std::size_t{thread_count} * requests;
  const std::vector<float> all_taps = random_floats(total + tap_count, 2);
  const std::vector<float> signal = random_floats(samples + tap_count, 1);
  const device_array<float> input{signal};
  const device_array<float> output{total * samples};
  const std::vector<owned_stream> streams(thread_count);
  const float* in = input.get();
  constexpr unsigned blocks = samples / block_threads;

  // The last sample of every request.
  std::vector<float> expected(total);
  for (std::size_t request = 0; request < total; ++request) {
    for (std::size_t k = 0; k < tap_count; ++k)
      expected[request] += all_taps[request + k] * signal[samples - 1 + k];
  }
  const auto serving = [&](const std::string& name, auto handle) {
    return variant{
        name, [&, name, handle] {
          must(cudaMemset(output.get(), 0xff, total * samples * sizeof(float)));
          must(cudaDeviceSynchronize());
          const double microseconds = threaded_microseconds(
              streams, requests, [&](int thread, int round, cudaStream_t stream) {
                const auto request =
                    static_cast<std::size_t>(thread) * requests + static_cast<std::size_t>(round);
                handle(thread, std::span{all_taps}.subspan(request, tap_count),
                       output.get() + request * samples, stream);
              });
          std::vector<float> last(total);
          must(cudaMemcpy2D(last.data(), sizeof(float), output.get() + samples - 1,
                            samples * sizeof(float), sizeof(float), total, cudaMemcpyDeviceToHost));
          expect_close(name, last, expected);
          return microseconds;
        }};
  };
  const variant chosen =
      serving("tuned", [=](int, std::span<const float> taps, float* out, cudaStream_t stream) {
        constmem::launch<respond>({blocks, block_threads, stream}, tuned(table{taps}), in, out);
      });
  settle([&] { chosen.measure(); });
  in_turn(
      {serving(
           "hand_constant",
           [=](int thread, std::span<const float> taps, float* out, cudaStream_t stream) {
             must(cudaMemcpyToSymbolAsync(slots, taps.data(), taps.size_bytes(),
                                          thread * sizeof(filter), cudaMemcpyHostToDevice, stream));
             respond_from_slot<<<blocks, block_threads, 0, stream>>>(thread, tap_count, in, out);
           }),
       serving("hand_parameter",
               [=](int, std::span<const float> taps, float* out, cudaStream_t stream) {
                 filter given{};
                 std::ranges::copy(taps, given.taps);
                 respond_from_parameter<<<blocks, block_threads, 0, stream>>>(given, tap_count, in,
                                                                              out);
               }),
       serving("known_extents",
               [=](int, std::span<const float> taps, float* out, cudaStream_t stream) {
                 constmem::launch<respond>({blocks, block_threads, stream},
                                           known_extents(table{taps}), in, out);
               }),
       serving("plain",
               [=](int, std::span<const float> taps, float* out, cudaStream_t stream) {
                 constmem::launch<respond>({blocks, block_threads, stream}, table{taps}, in, out);
               }),
       chosen});
}

[[maybe_unused]] const bool added = add_case("workload/server", run, 21);

}  // namespace
}  // namespace bench
