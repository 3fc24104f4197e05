#pragma once

#include <cstddef>
#include <optional>
#include <random>
#include <vector>

#include "support/archive.hpp"

namespace constmem::detail {

/// Finds the fastest of some candidates by timing the user's own launches: it says which to time
/// next, and when one has lost. It compares ranks, never means, so noise and launches of varying
/// work delay a decision but do not turn it. A tie goes to the lower index. Not safe under threads.
class trials {  // NOLINT(bugprone-random-generator-seed): its order only has to break rhythms.
 public:
  static constexpr double worst_slowdown = 250;
  static constexpr double affordable_microseconds = 100'000;
  static constexpr double affordable_share = 0.1;

  /// A risky candidate may be `worst_slowdown` times slower, and waits until that is affordable.
  void enter(std::size_t index, bool is_risky);
  void withdraw(std::size_t index) noexcept;
  /// Forgets all timings and all candidates but `leader`.
  void restart(std::size_t leader);

  /// The candidate to time this launch with; none if it should run `leader()`, untimed. `used` is
  /// the time that such launches have taken so far.
  std::optional<std::size_t> next_trial(double used);
  /// Every trial ends in one of these.
  void finish_trial(std::size_t index, double microseconds);
  void abandon_trial(std::size_t index) noexcept { --contenders_[index].pending; }

  [[nodiscard]] std::size_t leader() const { return leader_; }
  [[nodiscard]] bool is_contending(std::size_t index) const {
    return index < contenders_.size() && contenders_[index].is_contending;
  }
  [[nodiscard]] bool settled() const { return contending_ <= 1; }
  /// Whether every other candidate has lost, or must wait until it is affordable.
  [[nodiscard]] bool is_decided_for_now(double used) const;
  /// Even a leader with no rival is timed a few times, to learn what a launch costs.
  [[nodiscard]] bool wants_timings() const;
  /// The slowest launch of the leader but one, which may have paid for a first upload.
  [[nodiscard]] std::optional<double> usual_worst() const;
  /// Sorted.
  [[nodiscard]] const std::vector<double>& costs(std::size_t index) const {
    return contenders_[index].costs;
  }

  void transfer(archive& bytes) { bytes(contenders_, leader_, contending_, order_); }

 private:
  struct contender {
    std::vector<double> costs;
    int pending = 0;
    bool is_contending = false;
    bool is_risky = false;

    [[nodiscard]] std::size_t progress() const {
      return costs.size() + static_cast<std::size_t>(pending);
    }
    void transfer(archive& bytes) { bytes(costs, is_contending, is_risky); }
  };

  [[nodiscard]] bool may_try(std::size_t index, double used) const;
  void judge(std::size_t safer, std::size_t bolder);
  void drop(std::size_t loser, std::size_t winner);

  std::vector<contender> contenders_;
  std::size_t leader_ = 0;  // Whichever has beaten the last leader.
  std::size_t contending_ = 0;
  std::minstd_rand order_;
};

}  // namespace constmem::detail
