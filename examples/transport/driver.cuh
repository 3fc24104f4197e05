#pragma once

#include <chrono>
#include <cmath>
#include <numeric>

#include "../example.cuh"
#include "kernel.cuh"

namespace transport {

/// Calls `run` with a new seed for three seconds, and says how long the last runs took. The first
/// and the last must agree within their noise.
template <class Run>
bool try_many_seeds(Run run) {
  using clock = std::chrono::steady_clock;
  const tissue sample;
  const results<unsigned char> labels{sample.labels.size()};
  const results<float> profile{bins};
  check(cudaMemcpy(labels.get(), sample.labels.data(), sample.labels.size(), cudaMemcpyDefault));

  config settings;
  const auto absorbed = [&] {
    ++settings.seed;
    check(cudaMemset(profile.get(), 0, bins * sizeof(float)));
    run(settings, sample.materials, labels.get(), profile.get());
    const std::vector<float> values = profile.read();
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  const double first = absorbed();
  for (const auto end = clock::now() + std::chrono::seconds{3}; clock::now() < end;) absorbed();
  const auto start = clock::now();
  double last = 0;
  for (int each = 0; each < 20; ++each) last = absorbed();
  const std::chrono::duration<double, std::milli> took = clock::now() - start;

  unsigned long long count = 0;
  check(cudaMemcpyFromSymbol(&count, collisions, sizeof count));
  const double real_share =
      static_cast<double>(count) / settings.seed / settings.steps / blocks / threads;
  std::printf("%.2f ms for each seed; %.0f%% of the steps are collisions\n", took.count() / 20,
              100 * real_share);
  return first != last && std::abs(last / first - 1) < 0.01 && real_share > 0.6;
}

}  // namespace transport
