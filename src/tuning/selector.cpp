#include "tuning/selector.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <mutex>

#include "support/process.hpp"
#include "support/settings.hpp"
#include "support/trace.hpp"
#include "tables/image.hpp"
#include "tuning/proposals.hpp"
#include "tuning/selector_registry.hpp"

namespace constmem::detail {
namespace {

using action = launch_class::step::action;

// Past this many, a new class may be one of an endless stream, and is not timed at once.
constexpr int promptly_timed_classes = 16;
constexpr std::uint64_t launches_between_polls = 16;
constexpr double least_compile_microseconds = 1000;
constexpr int most_tuning_launches = 20'000;

struct stored_class {
  std::uint64_t key = 0;
  launch_class state;

  void transfer(archive& bytes) { bytes(key, state); }
};

std::uint64_t mix(std::uint64_t key, std::uint64_t part) {
  key = (key ^ part) * 0x9e3779b97f4a7c15;
  return key ^ key >> 29;
}

/// Launches of one class are alike enough to share a winner.
std::uint64_t class_key(const described_launch& launch, bool exact_shapes) {
  std::uint64_t key =
      mix(launch.shared_bytes, static_cast<std::uint64_t>(std::bit_width(launch.threads / 2)) / 2);
  for (const std::uint64_t each : launch.block) key = mix(key, each);
  std::size_t bytes = 0;
  for (const table_values& table : launch.tables) {
    bytes += table.bytes;
    if (!exact_shapes) continue;
    key = mix(key, table.bytes);
    for (const int each : table.shape.extents) key = mix(key, static_cast<std::uint64_t>(each));
  }
  return mix(key, static_cast<std::uint64_t>(std::bit_width(bytes / 2)));
}

/// Counts the tables as launched, so that they are fresh only once.
bool has_new_values(const described_launch& launch) {
  bool any = false;
  for (const table_values& each : launch.tables) {
    if (image* values = each.host.get()) any = values->note_launch() || any;
  }
  return any;
}

void log(const placement& decided) {
  std::string text = fmt::format(
      "constmem: {} on {}, {} tables from {} B, from {} threads: {} {}", decided.kernel,
      decided.device, decided.fresh ? "fresh" : "unchanged", decided.table_bytes, decided.threads,
      decided.remembered ? "remembered" : "chose", name_of(decided.chosen));
  for (const placement::timing& each : decided.timings) {
    text +=
        fmt::format(", {} {:.1f} us x{}", name_of(each.where), each.microseconds, each.launches);
  }
  for (const placement::candidate& each : decided.candidates) {
    text += fmt::format("\n  {}: {}", each.source, each.outcome);
  }
  static_cast<void>(std::fputs((text + '\n').c_str(), stderr));
}

}  // namespace

selector::selector(subject about, const described_launch& first, disk_cache& memory)
    : about_{std::move(about)},
      rules_{{}, about_.usable, about_.risky},
      stored_key_{about_.identity.with("choices").with(about_.kernel).with(about_.device)},
      memory_{memory} {
  std::vector<place_set> tables;
  for (const argument& each : first.arguments) {
    const table_info& table = each.type.table;
    has_known_part_ =
        has_known_part_ || each.type.has_known_part() || table.untuned() == bit_of(place::baked);
    stored_key_ = stored_key_.with(
        table.places << 4 | unsigned{table.is_tuned} << 3 | unsigned{table.knows_extents} << 2 |
        unsigned{table.knows_members} << 1 | unsigned{each.type.is_known});
    if (!each.type.has_table()) continue;
    rules_.is_tuned = rules_.is_tuned || table.is_tuned;
    tables.push_back(table.untuned() & about_.usable);
    if (!has_choice_) shown_table_ = each.table;
    has_choice_ = has_choice_ || table.is_tuned || has_choice(tables.back());
  }
  const auto plans = plan_places(tables.data(), tables.size());
  rules_.plans.assign(plans.begin(), plans.end());
  if (!has_choice_) return;

  const std::optional<std::string> stored = memory_.load(stored_key_);
  if (stored && selector_registry::get().trusts_earlier_runs()) {
    for (stored_class& each : from_bytes<std::vector<stored_class>>(*stored)) {
      classes_.emplace(each.key, std::make_shared<launch_class>(std::move(each.state)));
    }
  }
  selector_registry::get().add(*this);
}

selector::~selector() {
  if (!has_choice_ || is_forked_child()) return;
  selector_registry::get().remove(*this);
  save();
}

void selector::launch(launcher& back_end, const described_launch& launch) {
  if (!has_choice_) {
    const std::shared_ptr<kernel_code> code = only_code(back_end, launch);
    return launch.mode == launch_mode::prepare ? back_end.note_prepared(*code)
                                               : back_end.run(*code);
  }
  if (launch.mode == launch_mode::prepare) return prepare(back_end, launch);
  if (const std::optional<place> pinned = settings::get().pinned_place) {
    return launch_pinned(back_end, launch, *pinned);
  }
  for (int count = 0; !launch_once(back_end, launch); ++count) {
    if (launch.mode != launch_mode::tune || count == most_tuning_launches || !back_end.can_time())
      return;
    back_end.finish();
  }
}

void selector::report(std::vector<placement>& all) {
  const std::scoped_lock locked{lock_};
  for (const auto& [key, each] : classes_) {
    if (each->last_used > 0) all.push_back(describe(*each));
  }
}

void selector::forget() {
  decltype(classes_) forgotten;  // Destroyed after the lock is released.
  std::unique_lock locked{lock_};
  forgotten.swap(classes_);
  classes_made_ = 0;
  builds_left_ = most_builds;
  is_saved_ = true;
  locked.unlock();
  memory_.erase(stored_key_);
}

void selector::save() noexcept {
  try {
    std::unique_lock locked{lock_};
    collect_timings(true);
    if (std::exchange(is_saved_, true) || classes_.empty()) return;
    std::vector<stored_class> all;
    for (const auto& [key, each] : classes_) all.push_back({key, *each});
    locked.unlock();
    memory_.store(stored_key_, to_bytes(std::move(all)));
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is only a cache.
  }
}

std::uint64_t selector::key_of(const described_launch& launch, bool is_fresh) const {
  const std::uint64_t key = mix(class_key(launch, rules_.is_tuned), std::uint64_t{is_fresh});
  if (!rules_.is_tuned || !has_known_part_) return key;
  return key ^ candidate::as_asked(rules_.plans.front(), launch).key().low;
}

// The selection loop. Returns whether `tune` is done.
bool selector::launch_once(launcher& back_end, const described_launch& launch) {
  const bool is_fresh = !rules_.is_tuned && has_new_values(launch);
  const std::uint64_t key = key_of(launch, is_fresh);

  struct refusal {
    std::string reason;
    bool is_hopeless;
  };
  std::vector<std::size_t> refused;
  std::vector<refusal> refusals;
  std::exception_ptr safest_error;

  std::unique_lock locked{lock_};
  const std::shared_ptr<launch_class> kind = class_of(launch, key, is_fresh);
  if (!kind->settled() || kind->is_slow() || clock_ % launches_between_polls == 0)
    collect_timings(false);
  kind->count(rules_, launch);
  // Meanwhile other threads may have taken up facts that are not true of this launch.
  const auto resume = [&] {
    locked.lock();
    kind->drop_broken_facts(launch);
  };
  for (;; resume()) {
    const step next = kind->next(rules_, back_end, launch, refused, builds_left_);
    const bool is_settled = launch.mode == launch_mode::tune && kind->settled_for_now();
    const bool has_news = kind->take_news();
    locked.unlock();
    if (has_news) announce(*kind);
    if (next.what == action::give_up) std::rethrow_exception(safest_error);
    if (next.what == action::start_build || next.what == action::load) {
      build(back_end, launch, *kind, next);
      continue;
    }
    try {
      run(back_end, launch, kind, next);
    } catch (const error& failure) {
      if (next.option == 0 || !safest_error) safest_error = std::current_exception();
      refused.push_back(next.option);
      refusals.push_back({failure.what(), dynamic_cast<const build_error*>(&failure) != nullptr});
      continue;
    }
    // Only now is it clear that the fault was not in the launch itself.
    if (!refused.empty()) locked.lock();
    for (std::size_t index = 0; index < refused.size(); ++index) {
      kind->note_failure(refused[index], refusals[index].reason, refusals[index].is_hopeless);
    }
    return is_settled;
  }
}

// This depends on the code and the launch alone, so the same launch always gives the same bits.
std::shared_ptr<kernel_code> selector::only_code(launcher& back_end,
                                                 const described_launch& launch) {
  const candidate asked = candidate::as_asked(rules_.plans.front(), launch);
  const std::optional<candidate> moved =
      contains(rules_.usable, place::parameter) ? in_parameters(asked, launch) : std::nullopt;
  if (!moved) return back_end.get(asked);
  std::unique_lock locked{lock_};
  const bool is_unfit =
      !unfit_for_parameters_.empty() && unfit_for_parameters_.contains(moved->key().low);
  locked.unlock();
  if (is_unfit) return back_end.get(asked);
  try {
    return back_end.get(*moved);
  } catch (const build_error&) {
    std::shared_ptr<kernel_code> code = back_end.get(asked);
    locked.lock();
    unfit_for_parameters_.insert(moved->key().low);
    return code;
  }
}

void selector::launch_pinned(launcher& back_end, const described_launch& launch, place pinned) {
  std::vector<candidate> all;
  if (rules_.is_tuned) {
    std::vector<fact> lasting = facts_of(launch);
    std::erase_if(lasting, [](const fact& each) {
      return each.subject == fact::about::value || each.subject == fact::about::contents;
    });
    all = first_proposals(launch, lasting, rules_.usable);
  }
  for (const place_list& places : rules_.plans) all.push_back(candidate::as_asked(places, launch));
  const auto wanted = std::ranges::find(
      all, pinned, [&](const candidate& each) { return each.places[shown_table_]; });
  try {
    if (wanted != all.end() && !pinned_place_fails_) return back_end.run(*back_end.get(*wanted));
  } catch (const build_error&) {
    pinned_place_fails_ = true;
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the safest place is next.
  }
  back_end.run(*back_end.get(candidate::as_asked(rules_.plans.front(), launch)));
}

void selector::prepare(launcher& back_end, const described_launch& launch) {
  for (const place_list& places : rules_.plans) {
    try {
      back_end.get(candidate::as_asked(places, launch));
    } catch (const error&) {
      if (&places == &rules_.plans.front()) throw;
    }
  }
  const std::uint64_t key = key_of(launch, false);
  std::unique_lock locked{lock_};
  const auto kind = classes_.find(key);
  const step leader = kind == classes_.end() ? step{action::run} : kind->second->leader_for(launch);
  locked.unlock();
  back_end.note_prepared(
      leader.code ? *leader.code
                  : *back_end.get(candidate::as_asked(rules_.plans[leader.option], launch)));
}

// Whatever goes wrong here costs the candidate, and never the launch.
void selector::build(launcher& back_end, const described_launch& launch, launch_class& kind,
                     const step& next) {
  std::unique_lock locked{lock_, std::defer_lock};
  try {
    if (next.what == action::load) {
      if (!next.job->failure.empty()) throw std::runtime_error{next.job->failure};
      next.job->code->load();
      locked.lock();
      return kind.set_loaded(next.option, next.job->code);
    }
    locked.lock();
    const candidate wanted = kind.candidate_of(next.option);
    is_saved_ = false;
    locked.unlock();
    const auto job = std::make_shared<compile_job>();
    job->code = back_end.start(wanted);
    if (job->code->fetch()) {
      job->is_done = true;
    } else if (launch.mode == launch_mode::tune || !job->code->compiles_in_background) {
      job->run();
    } else {
      compile_in_background(job);
    }
    locked.lock();
    kind.set_job(next.option, job);
  } catch (const std::exception& failure) {
    if (!locked) locked.lock();
    kind.note_failure(next.option, failure.what(), true);
  }
}

void selector::run(launcher& back_end, const described_launch& launch,
                   const std::shared_ptr<launch_class>& kind, const step& next) {
  if (next.code && next.what == action::run) return back_end.run(*next.code);
  std::list<timed_launch> timed;
  try {
    std::shared_ptr<kernel_code> code = next.code;
    double compile = 0;
    if (!code) {
      const auto start = back_end.now();
      code = back_end.get(candidate::as_asked(rules_.plans[next.option], launch));
      compile = std::chrono::duration<double, std::micro>{back_end.now() - start}.count();
    }
    // A launch that had to compile is always timed, since that may be what makes its place slow.
    const bool has_compiled = compile > least_compile_microseconds;
    if (next.what == action::run && !(has_compiled && back_end.can_time()))
      return back_end.run(*code);

    const trace_range traced{"constmem trial"};
    timed.push_back(
        {kind,
         {next.what == action::run ? action::watch : next.what, next.option, next.round},
         has_compiled ? compile : 0,
         nullptr});
    timed.back().timer = back_end.run_timed(*code, next.may_be_last);
  } catch (...) {
    const std::scoped_lock locked{lock_};
    kind->note_timing(next, 0, -1, 0);
    throw;
  }
  const std::scoped_lock locked{lock_};
  timed_.splice(timed_.end(), timed);
}

void selector::announce(const launch_class& decided) {
  std::unique_lock locked{lock_};
  const placement report = describe(decided);
  is_saved_ = is_saved_ && report.remembered;
  locked.unlock();
  if (settings::get().log) log(report);
  save();
}

std::shared_ptr<launch_class> selector::class_of(const described_launch& launch, std::uint64_t key,
                                                 bool is_fresh) {
  auto found = classes_.find(key);
  if (found == classes_.end()) {
    // A class that has cost compiles is not given up for one that may never come again.
    const auto worth = [](const auto& entry) {
      return std::pair{entry.second->has_proposals(), entry.second->last_used};
    };
    if (classes_.size() >= most_classes)
      classes_.erase(std::ranges::min_element(classes_, {}, worth));
    found = classes_.emplace(key, std::make_shared<launch_class>(rules_, launch, is_fresh)).first;
    found->second->is_watched = classes_made_ < promptly_timed_classes;
    if (found->second->is_watched) ++classes_made_;
  }
  found->second->last_used = ++clock_;
  return found->second;
}

// Streams finish in any order, so a launch that is still running goes to the back.
void selector::collect_timings(bool all) {
  for (std::size_t left = timed_.size(); left > 0; --left) {
    const timed_launch& oldest = timed_.front();
    const std::optional<double> on_device = oldest.timer ? oldest.timer->microseconds() : -1;
    if (!on_device) {
      timed_.splice(timed_.end(), timed_, timed_.begin());
      if (all) continue;
      return;
    }
    oldest.kind->note_timing(oldest.taken, oldest.timer ? oldest.timer->host_microseconds : 0,
                             *on_device, oldest.compile_microseconds);
    timed_.pop_front();
    is_saved_ = false;
  }
}

placement selector::describe(const launch_class& kind) const {
  placement result = kind.report(shown_table_);
  result.kernel = about_.kernel;
  result.device = about_.device;
  return result;
}

}  // namespace constmem::detail
