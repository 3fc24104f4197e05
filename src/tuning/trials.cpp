#include "tuning/trials.hpp"

#include <algorithm>
#include <cmath>

namespace constmem::detail {
namespace {

constexpr std::size_t enough_to_predict = 4;  // Timings of the leader before a risk is taken.
constexpr std::size_t enough_for_a_tie = 16;
constexpr std::size_t most_timings = 96;
constexpr int most_pending = 16;
// A long launch is timed well, and may be the only one of its run, so fewer timings must do.
constexpr double long_microseconds = 10'000;
constexpr std::size_t enough_when_long = 2;
constexpr double clear_when_long = 1.1;
constexpr double significant = 3.2;  // Standard deviations.
constexpr double hopeless = 8;       // Times the slowest launch of a rival.
constexpr double negligible = 0.01;  // Of a launch's cost.

double quantile(const std::vector<double>& sorted, double fraction) {
  return sorted[static_cast<std::size_t>(fraction * static_cast<double>(sorted.size() - 1))];
}

/// The Mann-Whitney statistic in standard deviations; positive if `second` tends to be cheaper.
double advantage(const std::vector<double>& first, const std::vector<double>& second) {
  double wins = 0;
  for (const double cost : first) {
    const auto [cheaper, equal] = std::ranges::equal_range(second, cost);
    wins +=
        static_cast<double>(cheaper - second.begin()) + static_cast<double>(equal - cheaper) / 2;
  }
  const auto pairs = static_cast<double>(first.size() * second.size());
  const auto count = static_cast<double>(first.size() + second.size());
  return (wins - pairs / 2) / std::sqrt(pairs * (count + 1) / 12);
}

double second_slowest(const std::vector<double>& costs) { return costs[costs.size() - 2]; }

bool is_long(const std::vector<double>& costs) {
  return !costs.empty() && costs.front() > long_microseconds;
}

std::size_t needed_to_predict(const std::vector<double>& costs) {
  return is_long(costs) ? enough_when_long : enough_to_predict;
}

/// Ends a very slow candidate's trials before the ranks could.
bool is_hopeless(const std::vector<double>& costs, const std::vector<double>& rival) {
  if (costs.size() < 2 || rival.size() < enough_when_long) return false;
  if (is_long(costs) && costs.front() > clear_when_long * rival.back()) return true;
  return rival.size() >= 2 * enough_to_predict && costs.front() > hopeless * second_slowest(rival);
}

bool is_tie(const std::vector<double>& first, const std::vector<double>& second) {
  const auto agree = [&](double fraction) {
    return std::abs(quantile(first, fraction) / quantile(second, fraction) - 1) < negligible;
  };
  return std::min(first.size(), second.size()) >= enough_for_a_tie && agree(0.25) && agree(0.5) &&
         agree(0.75);
}

}  // namespace

void trials::enter(std::size_t index, bool is_risky) {
  if (index >= contenders_.size()) contenders_.resize(index + 1);
  contenders_[index].is_contending = true;
  contenders_[index].is_risky = is_risky;
  ++contending_;
}

void trials::withdraw(std::size_t index) noexcept {
  if (is_contending(index)) drop(index, leader_);
}

void trials::restart(std::size_t leader) {
  contenders_.clear();
  contending_ = 0;
  enter(leader_ = leader, false);
}

std::optional<std::size_t> trials::next_trial(double used) {
  // At random, so that a rhythm in the user's work cannot favour one candidate.
  std::optional<std::size_t> chosen;
  std::size_t open = 0;
  const auto consider = [&](std::size_t index) {
    if (may_try(index, used) && order_() % ++open == 0) chosen = index;
  };
  std::size_t furthest = 0;
  for (std::size_t index = 0; index < contenders_.size(); ++index) {
    if (index == leader_ || !is_contending(index)) continue;
    furthest = std::max(furthest, contenders_[index].progress());
    consider(index);
  }
  // The leader is not timed for ever while the others wait to become affordable.
  const contender& lead = contenders_[leader_];
  const std::size_t enough = is_long(lead.costs) ? std::max(furthest, enough_when_long)
                                                 : std::max(furthest + 2, 2 * enough_to_predict);
  if (lead.progress() < enough) consider(leader_);
  if (chosen) ++contenders_[*chosen].pending;
  return chosen;
}

void trials::finish_trial(std::size_t index, double microseconds) {
  contender& timed = contenders_[index];
  --timed.pending;
  timed.costs.insert(std::ranges::upper_bound(timed.costs, microseconds), microseconds);
  for (std::size_t other = 0; other < contenders_.size(); ++other) {
    if (other != index && is_contending(other) && is_contending(index)) {
      judge(std::min(other, index), std::max(other, index));
    }
  }
}

bool trials::is_decided_for_now(double used) const {
  if (settled()) return true;
  const std::vector<double>& known = contenders_[leader_].costs;
  for (std::size_t index = 0; index < contenders_.size(); ++index) {
    if (index == leader_ || !is_contending(index)) continue;
    // One that has had all its trials is judged once the leader has had as many.
    const contender& rival = contenders_[index];
    if (rival.pending > 0 || rival.progress() >= most_timings || may_try(index, used)) return false;
  }
  return known.size() >= needed_to_predict(known);
}

bool trials::wants_timings() const {
  const contender& lead = contenders_[leader_];
  return !settled() || lead.progress() < needed_to_predict(lead.costs);
}

std::optional<double> trials::usual_worst() const {
  const std::vector<double>& costs = contenders_[leader_].costs;
  return costs.size() < 2 ? std::nullopt : std::optional{second_slowest(costs)};
}

bool trials::may_try(std::size_t index, double used) const {
  const contender& candidate = contenders_[index];
  const std::vector<double>& known = contenders_[leader_].costs;
  if (candidate.progress() >= most_timings) return false;
  if (index == leader_) return candidate.pending < most_pending;

  // Until a candidate has shown that it is in the running, its trials go one at a time.
  if (known.size() < needed_to_predict(known)) return false;
  const bool untried = candidate.costs.empty();
  const bool suspect = untried || candidate.costs.front() > hopeless * second_slowest(known);
  if (!suspect) return candidate.pending < most_pending;
  if (candidate.pending > 0) return false;
  if (untried && !candidate.is_risky) return true;
  if (candidate.costs.size() >= 2) return false;
  const double worst = untried ? worst_slowdown * second_slowest(known) : candidate.costs.front();
  return worst < affordable_microseconds || worst < affordable_share * used;
}

void trials::judge(std::size_t safer, std::size_t bolder) {
  const std::vector<double>& first = contenders_[safer].costs;
  const std::vector<double>& second = contenders_[bolder].costs;
  if (first.empty() || second.empty()) return;
  const double lead = advantage(first, second);
  const bool out_of_trials = std::min(first.size(), second.size()) >= most_timings;
  if (lead > significant || is_hopeless(first, second)) {
    drop(safer, bolder);
  } else if (lead < -significant || is_hopeless(second, first) || is_tie(first, second)) {
    drop(bolder, safer);
  } else if (out_of_trials) {
    lead > 1 ? drop(safer, bolder) : drop(bolder, safer);
  }
}

void trials::drop(std::size_t loser, std::size_t winner) {
  contenders_[loser].is_contending = false;
  --contending_;
  if (leader_ == loser) leader_ = winner;
}

}  // namespace constmem::detail
