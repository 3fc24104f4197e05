#pragma once

// All that the selector asks of a back end: to build a candidate, launch it and time it.

#include <chrono>
#include <memory>
#include <optional>

#include "tuning/candidate.hpp"

namespace constmem::detail {

/// The code of one candidate, on its way to being loaded. Failures are thrown as `error`.
class CONSTMEM_API kernel_code {
 public:
  virtual ~kernel_code() = default;

  /// Looks in the cache. True if there is nothing left to compile.
  virtual bool fetch() { return true; }
  /// May run on any thread, and outlive the launch, its kernel and its context.
  virtual void compile() {}
  /// Runs on a launching thread.
  virtual void load() {}

  /// Whether it may read a constant bank at many addresses at once, which is very slow.
  bool is_risky = false;
  /// If not, the launch that wants this code compiles it.
  bool compiles_in_background = true;
};

/// A timing of one launch on the device.
class CONSTMEM_API stopwatch {
 public:
  virtual ~stopwatch() = default;
  /// Never waits. None until the launch has finished; negative if it cannot be timed.
  virtual std::optional<double> microseconds() noexcept = 0;

  double host_microseconds = 0;
};

/// One launch, in the hands of its back end.
class CONSTMEM_API launcher {
 public:
  virtual ~launcher() = default;

  /// Loaded code, which is built now unless it is cached.
  virtual std::shared_ptr<kernel_code> get(const candidate& wanted) = 0;
  /// Code that has been neither fetched nor compiled. The candidate's facts hold for this launch.
  virtual std::shared_ptr<kernel_code> start(const candidate& wanted) = 0;

  /// For `prepare`: this is what the launch would run.
  virtual void note_prepared(kernel_code& /*code*/) {}
  /// If it throws, nothing of the kernel was queued.
  virtual void run(kernel_code& code) = 0;
  [[nodiscard]] virtual bool can_time() = 0;
  /// A timer that fails loses only the timing, and the result is then null. With `may_be_last`, the
  /// stopwatch should still be readable once the device has been reset.
  virtual std::unique_ptr<stopwatch> run_timed(kernel_code& code, bool may_be_last) = 0;
  /// Waits until the last launch has finished.
  virtual void finish() = 0;
  /// The host's clock, which tells a compile from a look-up.
  [[nodiscard]] virtual std::chrono::steady_clock::time_point now() const {
    return std::chrono::steady_clock::now();
  }
};

/// The microseconds that `work()` takes.
template <class Work>
double time_on_host(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
      .count();
}

}  // namespace constmem::detail
