#pragma once

#include <constmem/detail/variant_plan.hpp>
#include <constmem/placements.hpp>

#include <array>
#include <optional>
#include <random>
#include <vector>

namespace constmem::detail {

/// The policy of automatic placement, for one class of launch: which candidate to time next, and
/// when one has lost. It compares ranks, never means, so noise and launches of varying work delay
/// a decision but do not turn it. Not safe under threads.
class race {
 public:
  static constexpr double worst_slowdown = 250;
  static constexpr double affordable_microseconds = 100'000;
  static constexpr double affordable_share = 0.1;

  /// `risky` candidates read a constant bank, and may be `worst_slowdown` times slower.
  race(place_set candidates, place_set risky);

  /// The place to time this launch in; none if it should run in `leader()`, untimed.
  std::optional<place> next_trial();
  /// Every trial ends in one of these. A candidate that keeps failing drops out.
  void finish_trial(place where, double microseconds);
  void abandon_trial(place where) noexcept;

  [[nodiscard]] place leader() const { return leader_; }
  [[nodiscard]] bool settled() const { return !has_choice(running_); }
  [[nodiscard]] std::vector<placement::timing> timings() const;

 private:
  struct runner {
    std::vector<double> costs;  // Sorted.
    int pending = 0;
    int failures = 0;
  };

  runner& of(place where) { return runners_[static_cast<unsigned>(where)]; }
  bool may_try(place where);
  void judge(place safer, place bolder);
  void drop(place loser, place winner);

  std::array<runner, place_count> runners_;
  place_set running_;
  place_set risky_;
  place leader_;  // The safest at first, then whichever has beaten the last leader.
  double launches_ = 0;
  std::minstd_rand order_;
};

}  // namespace constmem::detail
