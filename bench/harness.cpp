#include "harness.hpp"

#include <constmem/placements.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace bench {

bool add_case(const std::string& name, const std::function<void(const compare&)>& body,
              int rounds) {
  const auto run = [=](benchmark::State& state) {
    const compare in_turn = [&](const std::vector<variant>& variants) {
      std::vector<std::vector<double>> samples(variants.size());
      for (int round = 0; round <= rounds; ++round) {
        for (std::size_t index = 0; index < variants.size(); ++index) {
          const double microseconds = variants[index].measure();
          if (round > 0) samples[index].push_back(microseconds);  // The first round warms up.
        }
      }
      for (std::size_t index = 0; index < variants.size(); ++index) {
        std::ranges::sort(samples[index]);
        state.counters[variants[index].name] = samples[index][samples[index].size() / 2];
      }
    };
    while (state.KeepRunning()) {
      try {
        constmem::retune();
        body(in_turn);
      } catch (const std::exception& failure) {
        state.SkipWithError(failure.what());
      }
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), run)
             ->Iterations(1)
             ->Unit(benchmark::kMillisecond) != nullptr;
}

void settle(const std::function<void()>& launch_some) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (auto now = start; now < start + 4s; now = std::chrono::steady_clock::now()) {
    launch_some();
    if (now > start + 100ms &&
        std::ranges::all_of(constmem::placements(), &constmem::placement::settled))
      return;
  }
}

void expect_close(const std::string& what, const std::vector<float>& actual,
                  const std::vector<float>& expected, float tolerance) {
  float scale = 0;
  for (const float each : expected) scale = std::max(scale, std::abs(each));
  const auto close = [&](float left, float right) {
    return std::abs(left - right) <= tolerance * scale;
  };
  if (scale == 0 || !std::ranges::equal(actual, expected, close))
    throw std::runtime_error{what + " is wrong"};
}

std::vector<float> random_floats(std::size_t count, unsigned seed, float low, float high) {
  std::minstd_rand random{seed};
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution{low, high}(random); });
  return values;
}

}  // namespace bench
