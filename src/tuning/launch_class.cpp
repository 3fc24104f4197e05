#include "tuning/launch_class.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "tuning/proposals.hpp"

namespace constmem::detail {
namespace {

using action = launch_class::step::action;

constexpr std::size_t most_options = 24;
constexpr int most_failures = 3;
// Launches must have taken this long before the first compile, and half of each compile's own time
// before the next.
constexpr double first_build_microseconds = 10'000;
constexpr double share_of_a_compile = 0.5;
constexpr std::uint64_t least_period_launches = 8;
constexpr std::uint64_t launches_before_timing = 4;  // For a class that is not watched at once.

// Timing a launch costs a few microseconds, so the winner is timed about once in this many.
constexpr double watch_microseconds = 2000;
constexpr double most_between_watches = 256;
constexpr double slow_factor = 1.5;
constexpr double slow_margin_microseconds = 10;
constexpr int most_patience = 96;

}  // namespace

launch_class::launch_class(const rules& given, const described_launch& launch, bool is_fresh)
    : threads_{launch.threads}, is_fresh_{is_fresh}, next_build_{first_build_microseconds} {
  for (const table_values& each : launch.tables) table_bytes_ += each.bytes;
  for (const place_list& places : given.plans) {
    option& added = options_.emplace_back();
    added.what.places = places;
    added.source = candidate::as_asked(places, launch).source(launch);
    for (std::size_t table = 0; table < launch.tables.size(); ++table) {
      added.is_risky = added.is_risky || (contains(given.risky, places[table]) &&
                                          places[table] != given.plans[0][table]);
    }
  }
  if (given.is_tuned) stable_ = facts_of(launch);
  restart(false);
}

void launch_class::count(const rules& given, const described_launch& launch) {
  ++launches_;
  ++launches_here_;
  spent_ += cost_;
  if (given.is_tuned) watch_facts(launch);
}

launch_class::step launch_class::next(const rules& given, launcher& back_end,
                                      const described_launch& launch,
                                      std::span<const std::size_t> refused, int& builds_left) {
  if (given.is_tuned && refused.empty()) {
    if (std::optional<step> build = advance_builds(given, back_end, launch, builds_left))
      return std::move(*build);
  }
  step chosen = choose(back_end, refused);
  chosen.round = round_;
  chosen.may_be_last = launches_here_ == 1 && (cost_ == 0 || cost_ > watch_microseconds);
  chosen.code = options_[chosen.option].code;
  return chosen;
}

launch_class::step launch_class::leader_for(const described_launch& launch) const {
  const std::size_t leader = trials_.leader();
  const auto holds = [&](const fact& each) { return each.holds(launch); };
  if (!is_ready(leader) || !std::ranges::all_of(options_[leader].what.facts, holds))
    return {action::run};
  return {action::run, leader, round_, options_[leader].code};
}

void launch_class::set_job(std::size_t index, std::shared_ptr<compile_job> job) {
  if (building_ == index) job_ = std::move(job);
}

void launch_class::set_loaded(std::size_t index, std::shared_ptr<kernel_code> code) {
  option& built = options_[index];
  built.is_risky = code->is_risky;
  built.code = std::move(code);
  building_.reset();
  if (applies(built) && !trials_.is_contending(index)) trials_.enter(index, built.is_risky);
}

void launch_class::note_failure(std::size_t index, const std::string& reason, bool hopeless) {
  option& failed = options_[index];
  if (building_ == index) building_.reset();
  // The first option is what runs when nothing else can.
  if (index == 0 || (!hopeless && ++failed.failures < most_failures)) return;
  failed.failure = reason.starts_with("constmem: ") ? reason.substr(reason.find(' ') + 1) : reason;
  has_news_ = true;
  if (index == trials_.leader()) return restart(true);
  trials_.withdraw(index);
}

void launch_class::note_timing(const step& timed, double host, double device, double compile) {
  if (timed.round != round_) return;
  if (device < 0) {
    if (timed.what == action::trial) trials_.abandon_trial(timed.option);
    return;
  }
  option& ran = options_[timed.option];
  // A full queue makes the host wait for earlier kernels, which says nothing about this one.
  ran.least_host = ran.least_host == 0 ? host : std::min(ran.least_host, host);
  // Host and device overlap, so the larger time sets the rate; the smaller still breaks ties.
  const double microseconds = std::hypot(ran.least_host, device) + compile;
  if (timed.what == action::watch) {
    if (timed.option == trials_.leader()) check_leader(microseconds);
    return;
  }

  trials_.finish_trial(timed.option, microseconds);
  const std::vector<double>& costs = trials_.costs(timed.option);
  ran.microseconds = costs[(costs.size() - 1) / 2];
  ran.timed = static_cast<int>(costs.size());
  if (spent_ == 0) spent_ = static_cast<double>(launches_) * ran.microseconds;
  cost_ = options_[trials_.leader()].microseconds;
}

placement launch_class::report(std::size_t shown_table) const {
  const std::size_t leader = trials_.leader();
  placement result;
  result.table_bytes = std::bit_floor(std::max<std::size_t>(table_bytes_, 1));
  result.threads = std::uint64_t{1} << (std::bit_width(threads_ / 2) / 2 * 2);
  result.fresh = is_fresh_;
  result.chosen = options_[leader].what.places[shown_table];
  result.source = options_[leader].source;
  result.settled = settled();
  result.remembered = is_remembered_ && settled();
  for (std::size_t index = 0; index < options_.size(); ++index) {
    const option& each = options_[index];
    if (each.timed > 0)
      result.timings.push_back({each.what.places[shown_table], each.microseconds, each.timed});
    const std::string outcome = index == leader                 ? "chosen"
                                : !each.failure.empty()         ? each.failure
                                : building_ == index            ? "being built"
                                : !applies(each)                ? "what it compiled in has changed"
                                : !trials_.is_contending(index) ? "not faster"
                                : each.timed == 0 && each.is_risky
                                    ? "not tried yet, since it may be very slow"
                                    : "still being timed";
    result.candidates.push_back({each.source, outcome, each.microseconds, each.timed});
  }
  return result;
}

void launch_class::transfer(archive& bytes) {
  bool was_exhausted = is_exhausted_ && !building_;
  bytes(table_bytes_, threads_, is_fresh_, options_, trials_, launches_, cost_, spent_, stable_,
        period_, next_build_, was_exhausted, slow_in_a_row_, patience_);
  if (launches_here_ > 0) return;
  is_exhausted_ = was_exhausted;
  is_remembered_ = settled();
  // A choice from an earlier run is checked at once if that costs next to nothing.
  next_watch_ = launches_ + (cost_ > watch_microseconds ? 0 : 16);
}

void launch_class::drop_broken_facts(const described_launch& launch) {
  const auto fails = [&](const fact& each) { return !each.holds(launch); };
  std::erase_if(hopeful_, fails);
  if (std::erase_if(stable_, fails) > 0) {
    is_fresh_ = is_fresh_ || std::ranges::none_of(stable_, [](const fact& each) {
                  return each.subject == fact::about::digest;
                });
    if (has_proposals()) restart(true);
  }
}

// A fact that fails is given up at once. Others are taken on only after a whole period, and each
// time that this happens the periods double, so facts that come and go cost few compiles.
void launch_class::watch_facts(const described_launch& launch) {
  drop_broken_facts(launch);
  if (spent_ < period_end_ || launches_ < period_start_ + least_period_launches) return;
  if (!hopeful_.empty()) {
    stable_.insert(stable_.end(), hopeful_.begin(), hopeful_.end());
    std::ranges::sort(stable_);
    period_ *= 2;
    if (has_proposals()) restart(true);
  }
  hopeful_.clear();
  std::ranges::set_difference(facts_of(launch), stable_, std::back_inserter(hopeful_));
  period_start_ = launches_;
  period_end_ = spent_ + period_;
}

void launch_class::restart(bool keep_best) {
  const auto may_run = [&](const option& each) {
    return each.failure.empty() && applies(each) &&
           (!each.what.is_proposed || each.code || each.timed > 0);
  };
  std::size_t leader = 0;
  for (std::size_t index = 1; keep_best && index < options_.size(); ++index) {
    const option& each = options_[index];
    if (may_run(each) && each.timed > 0 && each.microseconds < options_[leader].microseconds)
      leader = index;
  }
  trials_.restart(leader);
  for (std::size_t index = 0; index < options_.size(); ++index) {
    if (index != leader && may_run(options_[index])) trials_.enter(index, options_[index].is_risky);
  }
  ++round_;
  slow_in_a_row_ = 0;
  is_exhausted_ = stable_.empty();
  is_remembered_ = awaits_winner_ = false;
  has_news_ = true;
}

std::optional<launch_class::step> launch_class::advance_builds(const rules& given,
                                                               launcher& back_end,
                                                               const described_launch& launch,
                                                               int& builds_left) {
  if (building_) {
    // A load waits for running kernels, which is in vain unless the code can be timed or has won.
    if (!job_ || !job_->is_done) return std::nullopt;
    if (*building_ != trials_.leader() && !back_end.can_time()) return std::nullopt;
    next_build_ += share_of_a_compile * job_->microseconds;
    return step{.what = action::load, .option = *building_, .job = std::move(job_)};
  }
  if (settled() && is_ready(trials_.leader())) return std::nullopt;

  // The options of an earlier run, among them one that it left while it was being built.
  for (std::size_t index = 0; index < options_.size(); ++index) {
    const option& each = options_[index];
    const bool is_wanted =
        trials_.is_contending(index) || (each.timed == 0 && each.failure.empty() && applies(each));
    if (is_wanted && !is_ready(index)) return step{action::start_build, *(building_ = index)};
  }

  const bool pays = launch.mode == launch_mode::tune || (launches_ > 1 && spent_ >= next_build_);
  if (is_exhausted_ || !pays) return std::nullopt;
  if (builds_left == 0 || options_.size() == most_options) {
    is_exhausted_ = true;
    return std::nullopt;
  }
  if (!propose(given, launch)) return std::nullopt;
  --builds_left;
  next_build_ = spent_;
  has_news_ = true;
  return step{action::start_build, *(building_ = options_.size() - 1)};
}

bool launch_class::propose(const rules& given, const described_launch& launch) {
  const auto add_one_of = [&](std::vector<candidate> proposals) {
    for (candidate& each : proposals) {
      if (std::ranges::contains(options_, each, &option::what)) continue;
      std::string source = each.source(launch);
      options_.push_back({std::move(each), std::move(source)});
      return true;
    }
    return false;
  };
  if (!awaits_winner_ && add_one_of(first_proposals(launch, stable_, given.usable))) return true;
  // The rest depend on the winner. A risky option that must wait its turn does not hold them up.
  awaits_winner_ = !trials_.is_decided_for_now(spent_);
  if (awaits_winner_) return false;
  if (add_one_of(neighbours_of(options_[trials_.leader()].what, launch, stable_, given.usable)))
    return true;
  is_exhausted_ = true;
  return false;
}

launch_class::step launch_class::choose(launcher& back_end, std::span<const std::size_t> refused) {
  const std::size_t leader = trials_.leader();
  if (!refused.empty() || !is_ready(leader)) {
    const auto may_run = [&](std::size_t index) {
      return is_ready(index) && options_[index].failure.empty() &&
             !std::ranges::contains(refused, index);
    };
    if (may_run(leader)) return {action::run, leader};
    for (std::size_t index = 0; index < options_.size() && !options_[index].what.is_proposed;
         ++index) {
      if (may_run(index)) return {action::run, index};
    }
    return {action::give_up};
  }

  const bool is_waiting = building_ && trials_.is_contending(*building_);
  if (is_waiting || (!is_watched && launches_ < launches_before_timing))
    return {action::run, leader};
  if (trials_.wants_timings()) {
    if (!back_end.can_time()) return {action::run, leader};
    const std::optional<std::size_t> trial = trials_.next_trial(spent_);
    if (trial && is_ready(*trial)) return {action::trial, *trial};
    if (trial) trials_.abandon_trial(*trial);
  }
  if (launches_ < next_watch_ || !trials_.usual_worst() || !back_end.can_time())
    return {action::run, leader};
  const double between = std::min(watch_microseconds / std::max(cost_, 1.0), most_between_watches);
  next_watch_ = launches_ + static_cast<std::uint64_t>(between);
  return {action::watch, leader};
}

// The data may have changed under the winner: a constant bank that is now read at random, say.
void launch_class::check_leader(double microseconds) {
  const std::optional<double> usual = trials_.usual_worst();
  if (!usual || microseconds < slow_factor * *usual + slow_margin_microseconds) {
    slow_in_a_row_ = 0;
    return;
  }
  next_watch_ = 0;
  if (++slow_in_a_row_ < patience_) return;
  // If it has won again since it was last doubted, the work itself varies.
  if (std::exchange(suspect_, trials_.leader()) == trials_.leader())
    patience_ = std::min(2 * patience_, most_patience);
  restart(false);
}

bool launch_class::applies(const option& each) const {
  return std::ranges::includes(stable_, each.what.facts);
}

}  // namespace constmem::detail
