// Tables and a lease that end after `main`, and after the CUDA runtime. It must exit with 0, in
// silence.

#include <constmem/cuda/detail/lease_state.hpp>

#include <optional>

#include "cuda/gpu_test.hpp"

namespace {

// Made before the runtime starts, so destroyed after it has ended.
promises::numbers small;
promises::numbers large;
std::optional<constmem::detail::lease_state> lease;

}  // namespace

int main() try {
  if (!has_gpu()) return 77;
  small.assign(promises::run_of(0, 64));
  large.assign(promises::run_of(0, 1 << 20));
  const device_array<promises::tally> counts{1};
  for (const char* form : {"plain", "constant", "bind", "lease"}) {
    checker::launch(form, nullptr, small, {0, 64}, counts.get());
  }
  checker::launch("global", nullptr, large, {0, 1 << 20}, counts.get());
  static_cast<void>(lease.emplace(small.snapshot(), cudaStreamLegacy, false).view());
  return counts.read().front() == promises::tally{5, 0} ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
