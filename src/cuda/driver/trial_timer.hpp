#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "cuda/driver/gpu.hpp"
#include "tuning/launcher.hpp"

namespace constmem::detail::cuda {

/// Pairs of timing events. They are reused, and go with their context.
struct timer_pool {
  struct pair {
    CUevent start = nullptr;
    CUevent stop = nullptr;
  };

  gpu& device;
  std::mutex lock = {};
  std::list<pair> spare = {};
};

/// Times what is queued on a stream between `start` and `stop`. A timer that fails loses a trial,
/// never the user's launch.
class trial_timer : public stopwatch {
 public:
  /// One that `outlives_context` is less exact.
  static std::unique_ptr<trial_timer> start(timer_pool& pool, CUstream stream,
                                            bool outlives_context);
  virtual void stop() noexcept = 0;
};

}  // namespace constmem::detail::cuda
