#include "tuning/race.hpp"

#include <algorithm>
#include <cmath>

namespace constmem::detail {
namespace {

constexpr std::size_t enough_to_predict = 4;  // Timings of the leader before a risk is taken.
constexpr std::size_t enough_for_a_tie = 16;
constexpr std::size_t most_timings = 96;
constexpr int most_pending = 16;
constexpr int most_failures = 3;
constexpr double significant = 3;    // Standard deviations.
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

/// The slowest launch but one, which may have paid for a first upload.
double usual_worst(const std::vector<double>& costs) { return costs[costs.size() - 2]; }

/// Ends a very slow candidate's trials before the ranks could.
bool is_hopeless(const std::vector<double>& costs, const std::vector<double>& rival) {
  return costs.size() >= 2 && rival.size() >= 2 * enough_to_predict &&
         costs.front() > hopeless * usual_worst(rival);
}

bool is_tie(const std::vector<double>& first, const std::vector<double>& second) {
  const auto agree = [&](double fraction) {
    return std::abs(quantile(first, fraction) / quantile(second, fraction) - 1) < negligible;
  };
  return std::min(first.size(), second.size()) >= enough_for_a_tie && agree(0.25) && agree(0.5) &&
         agree(0.75);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): the order only has to break rhythms.
race::race(place_set candidates, place_set risky)
    : running_{candidates}, risky_{risky}, leader_{safest(candidates)} {}

std::optional<place> race::next_trial() {
  ++launches_;
  if (settled()) return std::nullopt;
  const runner& lead = of(leader());
  const auto progress = [&](const runner& each) {
    return each.costs.size() + static_cast<std::size_t>(each.pending);
  };
  // At random, so that a rhythm in the user's work cannot favour one candidate.
  std::array<place, place_count> open{};
  std::size_t count = 0;
  std::size_t furthest = 0;
  for (const place each : safest_first) {
    if (each == leader() || !contains(running_, each)) continue;
    furthest = std::max(furthest, progress(of(each)));
    if (may_try(each)) open[count++] = each;
  }
  // The leader is not timed for ever while the others wait to become affordable.
  if (progress(lead) < std::max(furthest + 2, 2 * enough_to_predict) && may_try(leader())) {
    open[count++] = leader();
  }
  if (count == 0) return std::nullopt;
  const place chosen = open[order_() % count];
  ++of(chosen).pending;
  return chosen;
}

void race::abandon_trial(place where) noexcept {
  --of(where).pending;
  if (++of(where).failures >= most_failures && where != leader_) drop(where, leader_);
}

void race::finish_trial(place where, double microseconds) {
  runner& timed = of(where);
  --timed.pending;
  timed.costs.insert(std::ranges::upper_bound(timed.costs, microseconds), microseconds);
  bool is_safer = true;
  for (const place other : safest_first) {
    if (other == where) {
      is_safer = false;
    } else if (contains(running_, other) && contains(running_, where)) {
      is_safer ? judge(other, where) : judge(where, other);
    }
  }
}

std::vector<placement::timing> race::timings() const {
  std::vector<placement::timing> result;
  for (const place each : safest_first) {
    const std::vector<double>& costs = runners_[static_cast<unsigned>(each)].costs;
    if (!costs.empty())
      result.push_back({each, quantile(costs, 0.5), static_cast<int>(costs.size())});
  }
  return result;
}

bool race::may_try(place where) {
  const runner& candidate = of(where);
  const std::vector<double>& known = of(leader()).costs;
  if (candidate.costs.size() + static_cast<std::size_t>(candidate.pending) >= most_timings) {
    return false;
  }
  if (where == leader()) return candidate.pending < most_pending;

  // Until a candidate has shown that it is in the running, its trials go one at a time.
  if (known.size() < enough_to_predict) return false;
  const bool untried = candidate.costs.empty();
  const bool suspect = untried || candidate.costs.front() > hopeless * usual_worst(known);
  if (!suspect) return candidate.pending < most_pending;
  if (candidate.pending > 0) return false;
  if (untried && !contains(risky_, where)) return true;
  if (candidate.costs.size() >= 2) return false;
  const double worst = untried ? worst_slowdown * usual_worst(known) : candidate.costs.front();
  const double used = launches_ * quantile(known, 0.5);
  return worst < affordable_microseconds || worst < affordable_share * used;
}

void race::judge(place safer, place bolder) {
  const std::vector<double>& first = of(safer).costs;
  const std::vector<double>& second = of(bolder).costs;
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

void race::drop(place loser, place winner) {
  running_ &= ~bit_of(loser);
  if (leader_ == loser) leader_ = winner;
}

}  // namespace constmem::detail
