// Launches a tuned kernel back to back for four seconds, and prints how many microseconds and how
// many launches came before it reached 90% of its final speed.

#include <iostream>
#include <numeric>

#include "kernels.cuh"

int main() try {
  using namespace bench;  // NOLINT(google-build-using-namespace)
  constexpr int batch = 10;
  const problem on{1 << 23};
  const table terms{random_floats(96, 2)};
  std::vector<double> batches;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{4};
  while (std::chrono::steady_clock::now() < end) {
    batches.push_back(host_microseconds([&] {
      for (int each = 0; each < batch; ++each) {
        constmem::launch<polynomial<span<const float>>>(on.config, tuned(terms), on.in(),
                                                        on.y.get(), on.count);
      }
      must(cudaDeviceSynchronize());
    }));
  }
  std::vector<double> last{batches.end() - 101, batches.end()};
  std::ranges::sort(last);
  const auto reached =
      std::ranges::find_if(batches, [&](double each) { return 0.9 * each <= last[50]; });
  std::cout << std::accumulate(batches.begin(), reached, 0.0) << ' '
            << batch * (reached - batches.begin()) << '\n';
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
