#pragma once

#include <constmem/detail/word_lock.hpp>
#include <constmem/placements.hpp>

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cache/disk_cache.hpp"
#include "tuning/launch_class.hpp"

namespace constmem::detail {

/// Chooses how to run each launch of one kernel, with one list of argument types, on one device. It
/// sorts launches into classes, carries out what each class decides, and stores what they have
/// learnt. It never compiles or touches the disk under its lock. Safe under threads.
class CONSTMEM_API selector {
 public:
  static constexpr std::size_t most_classes = 128;
  static constexpr int most_builds = 96;

  struct subject {
    std::string kernel;
    std::string device;
    digest identity;       ///< Changes whenever the kernel's code may have.
    place_set usable = 0;  ///< The places that the back end has.
    place_set risky = 0;   ///< Those that can be very slow there.
  };

  /// `first` is any launch of the kernel.
  selector(subject about, const described_launch& first, disk_cache& memory = disk_cache::shared());
  selector(const selector&) = delete;
  selector& operator=(const selector&) = delete;
  ~selector();

  /// Launches, prepares or tunes, as the launch's mode says. If a candidate cannot run it, a safer
  /// one does; if none can, the safest one's error is thrown.
  void launch(launcher& back_end, const described_launch& launch);

  void report(std::vector<placement>& all);
  void forget();
  /// Reads the timings that are in, and stores what has changed.
  void save() noexcept;

 private:
  using step = launch_class::step;

  struct timed_launch {
    std::shared_ptr<launch_class> kind;
    step taken;
    double compile_microseconds;
    std::unique_ptr<stopwatch> timer;
  };

  [[nodiscard]] std::uint64_t key_of(const described_launch& launch, bool is_fresh) const;
  bool launch_once(launcher& back_end, const described_launch& launch);
  std::shared_ptr<kernel_code> only_code(launcher& back_end, const described_launch& launch);
  void launch_pinned(launcher& back_end, const described_launch& launch, place pinned);
  void prepare(launcher& back_end, const described_launch& launch);
  void build(launcher& back_end, const described_launch& launch, launch_class& kind,
             const step& next);
  void run(launcher& back_end, const described_launch& launch,
           const std::shared_ptr<launch_class>& kind, const step& next);
  void announce(const launch_class& decided);

  // The caller holds `lock_`.
  std::shared_ptr<launch_class> class_of(const described_launch& launch, std::uint64_t key,
                                         bool is_fresh);
  void collect_timings(bool all);
  [[nodiscard]] placement describe(const launch_class& kind) const;

  subject about_;
  launch_class::rules rules_;
  digest stored_key_;
  std::size_t shown_table_ = 0;
  bool has_known_part_ = false;
  bool has_choice_ = false;
  disk_cache& memory_;
  std::atomic<bool> pinned_place_fails_{false};

  word_lock lock_;
  std::unordered_map<std::uint64_t, std::shared_ptr<launch_class>> classes_;
  std::unordered_set<std::uint64_t> unfit_for_parameters_;  // The keys of candidates.
  std::list<timed_launch> timed_;
  std::uint64_t clock_ = 0;
  int classes_made_ = 0;
  int builds_left_ = most_builds;
  bool is_saved_ = true;
};

}  // namespace constmem::detail
