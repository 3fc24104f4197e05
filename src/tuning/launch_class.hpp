#pragma once

#include <constmem/placements.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tuning/background.hpp"
#include "tuning/trials.hpp"

namespace constmem::detail {

/// What is known about the launches of one kernel that are alike, and the policy for them. It only
/// decides: the selector does the building and the launching. Not safe under threads.
///
/// The first options are the user's own places. For tuned tables, the class also keeps the facts
/// that have held at every launch, and proposes candidates that compile them in, one at a time, as
/// the time that its launches take pays for the compiles. Options enter the trials when ready. When
/// a fact stops holding, more have held for long, or the winner turns slow, the trials start again.
class launch_class {
 public:
  struct rules {
    std::vector<place_list> plans;  ///< The user's own places, safest first.
    place_set usable = 0;           ///< The places that the back end has.
    place_set risky = 0;            ///< Those of `plans` that may be very slow.
    bool is_tuned = false;
  };

  /// What the selector does next.
  struct step {
    enum class action : std::uint8_t { start_build, load, run, trial, watch, give_up };

    action what;
    std::size_t option = 0;
    std::uint32_t round = 0;                      ///< Timings from before a restart do not count.
    std::shared_ptr<kernel_code> code = nullptr;  ///< Null for one of the user's own places.
    std::shared_ptr<compile_job> job = nullptr;
    bool may_be_last = false;  ///< It may be the only launch of its run.
  };

  launch_class() = default;
  launch_class(const rules& given, const described_launch& launch, bool is_fresh);

  /// Called once for each launch, before `next`.
  void count(const rules& given, const described_launch& launch);
  /// Called before `next` if other launches may have been counted since this one.
  void drop_broken_facts(const described_launch& launch);
  /// `refused` are the options that could not run this launch. A build counts against
  /// `builds_left`.
  step next(const rules& given, launcher& back_end, const described_launch& launch,
            std::span<const std::size_t> refused, int& builds_left);

  /// What would run this launch if it were not a trial. It changes nothing.
  [[nodiscard]] step leader_for(const described_launch& launch) const;

  [[nodiscard]] const candidate& candidate_of(std::size_t index) const {
    return options_[index].what;
  }
  void set_job(std::size_t index, std::shared_ptr<compile_job> job);
  void set_loaded(std::size_t index, std::shared_ptr<kernel_code> code);
  /// An option that keeps failing, or that is `hopeless`, drops out.
  void note_failure(std::size_t index, const std::string& reason, bool hopeless);
  /// `device` is negative if the launch could not be timed.
  void note_timing(const step& timed, double host, double device, double compile);

  [[nodiscard]] bool settled() const { return trials_.settled() && is_exhausted_ && !building_; }
  /// The same, but for candidates that are too risky to try yet.
  [[nodiscard]] bool settled_for_now() const {
    return is_exhausted_ && !building_ && trials_.is_decided_for_now(spent_);
  }
  [[nodiscard]] bool is_slow() const { return cost_ > 50; }
  [[nodiscard]] bool has_proposals() const { return options_.back().what.is_proposed; }
  /// True once after each decision.
  bool take_news() { return settled() && std::exchange(has_news_, false); }
  [[nodiscard]] placement report(std::size_t shown_table) const;

  void transfer(archive& bytes);

  std::uint64_t last_used = 0;
  bool is_watched = true;  ///< If not, it is timed only once it has come up several times.

 private:
  struct option {
    candidate what;
    std::string source;
    std::string failure = {};  ///< Set once it has dropped out for good.
    bool is_risky = false;
    double microseconds = 0;
    int timed = 0;

    std::shared_ptr<kernel_code> code = nullptr;
    int failures = 0;
    double least_host = 0;

    void transfer(archive& bytes) {
      bytes(what.places, what.facts, what.is_proposed, what.unrolls, source, failure, is_risky,
            microseconds, timed);
    }
  };

  void watch_facts(const described_launch& launch);
  void restart(bool keep_best);
  std::optional<step> advance_builds(const rules& given, launcher& back_end,
                                     const described_launch& launch, int& builds_left);
  bool propose(const rules& given, const described_launch& launch);
  step choose(launcher& back_end, std::span<const std::size_t> refused);
  void check_leader(double microseconds);

  [[nodiscard]] bool applies(const option& each) const;
  [[nodiscard]] bool is_ready(std::size_t index) const {
    return !options_[index].what.is_proposed || options_[index].code;
  }

  std::size_t table_bytes_ = 0;
  std::uint64_t threads_ = 0;
  bool is_fresh_ = false;

  std::vector<option> options_;
  trials trials_;
  std::uint32_t round_ = 0;
  std::uint64_t launches_ = 0;
  std::uint64_t launches_here_ = 0;  // In this process.
  double cost_ = 0;                  // Of a launch, in microseconds.
  double spent_ = 0;                 // By all launches.
  bool has_news_ = true;
  bool is_remembered_ = false;

  std::vector<fact> stable_;   // They hold for this launch, and options may rest on them.
  std::vector<fact> hopeful_;  // Others that have held since the present period began.
  double period_ = 250'000;
  double period_end_ = 0;
  std::uint64_t period_start_ = 0;  // A launch.

  std::optional<std::size_t> building_;
  std::shared_ptr<compile_job> job_;  // Null while a thread is starting or loading that build.
  double next_build_ = 0;             // When `spent_` has reached this.
  bool awaits_winner_ = false;
  bool is_exhausted_ = true;  // Nothing is left to propose.

  std::uint64_t next_watch_ = 0;  // A launch.
  int slow_in_a_row_ = 0;
  int patience_ = 3;
  std::optional<std::size_t> suspect_;  // The leader that the last restart doubted.
};

}  // namespace constmem::detail
