#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// One way to do a piece of work. Each call of `measure` returns microseconds.
struct variant {
  std::string name;
  std::function<double()> measure;
};

/// Measures the variants in turn, many times over, so that drift reaches them all alike.
using compare = std::function<void(const std::vector<variant>&)>;

/// Registers a case. `body` sets it up, calls `compare` once, and throws if a result is wrong.
bool add_case(const std::string& name, const std::function<void(const compare&)>& body,
              int rounds = 11);

/// Launches until tuning has settled, or for four seconds. `launch_some` also waits for its
/// launches.
void settle(const std::function<void()>& launch_some);

/// Throws unless the two agree to within `tolerance` of the largest expected value.
void expect_close(const std::string& what, const std::vector<float>& actual,
                  const std::vector<float>& expected, float tolerance = 1e-4F);

std::vector<float> random_floats(std::size_t count, unsigned seed, float low = -0.9F,
                                 float high = 0.9F);

template <class Work>
double host_microseconds(Work work, int count = 1) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
             .count() /
         count;
}

}  // namespace bench
