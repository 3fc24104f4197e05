#pragma once

#include <constmem/placements.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "cache/disk_cache.hpp"
#include "support/digest.hpp"
#include "tuning/race.hpp"

namespace constmem::detail {

/// A back end's timing of one launch on the device.
class stopwatch {
 public:
  virtual ~stopwatch() = default;
  /// Never waits. None until the launch has finished; negative if it cannot be timed.
  virtual std::optional<double> microseconds() noexcept = 0;
};

/// What a launch's best place may depend on.
struct launch_class {
  place_set candidates = 0;  ///< Those that can run this launch.
  std::size_t table_bytes = 0;
  std::uint64_t threads = 0;
  bool fresh = false;

  /// Counts the tables as launched, so that they are fresh only once.
  static launch_class of(place_set candidates, std::span<const table_values> tables,
                         std::uint64_t threads);
};

/// Automatic placement for one kernel on one device. Safe under threads.
class tuner {
  struct choice;

 public:
  static constexpr std::size_t most_classes = 128;

  struct subject {
    std::string kernel;
    std::string device;
    digest identity;  ///< Changes whenever the kernel's code may have.
    place_set risky = 0;
  };

  /// Where one launch goes. If `is_trial()`, the caller times it and calls `submit`.
  class decision {
   public:
    decision(place chosen, tuner* owner = nullptr, std::shared_ptr<choice> trial = nullptr)
        : where{chosen}, owner_{owner}, trial_{std::move(trial)} {}
    decision(const decision&) = delete;
    decision& operator=(const decision&) = delete;
    ~decision();

    [[nodiscard]] bool is_trial() const { return trial_ != nullptr; }
    /// The launch has been queued, so a failure here loses only the trial.
    void submit(double host_microseconds,
                const std::function<std::unique_ptr<stopwatch>()>& device_time) noexcept;

    const place where;

   private:
    tuner* owner_;
    std::shared_ptr<choice> trial_;
  };

  explicit tuner(subject about, disk_cache& memory = disk_cache::shared());
  tuner(const tuner&) = delete;
  tuner& operator=(const tuner&) = delete;
  ~tuner();

  /// The answer once the class has settled, with no lock taken.
  [[nodiscard]] std::optional<place> settled(const launch_class& launch) const;
  decision choose(const launch_class& launch, bool may_try);

  void report(std::vector<placement>& all);
  void forget();

 private:
  struct timed_launch {
    std::shared_ptr<choice> trial;
    place where;
    double host_microseconds;
    std::unique_ptr<stopwatch> device_time;
  };

  std::shared_ptr<choice> choice_for(const launch_class& launch);
  void collect();
  void finish_trial(choice& trial, place where, double microseconds);
  void publish(const choice& decided);
  [[nodiscard]] placement describe(const choice& each) const;
  [[nodiscard]] digest stored_key(std::uint32_t key) const;

  subject about_;
  disk_cache& memory_;
  std::mutex lock_;
  std::map<std::uint32_t, std::shared_ptr<choice>> choices_;
  std::list<timed_launch> timed_;
  std::uint64_t clock_ = 0;
  std::array<std::atomic<std::uint32_t>, 61> settled_{};  // By key; each holds a key and a place.
};

}  // namespace constmem::detail
