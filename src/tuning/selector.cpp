#include "tuning/selector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/settings.hpp"
#include "tables/image.hpp"
#include "tuning/selector_registry.hpp"

namespace constmem::detail {
namespace {

constexpr unsigned place_bits = 3;

unsigned size_class(std::size_t bytes) { return static_cast<unsigned>(std::bit_width(bytes / 2)); }

unsigned thread_class(std::uint64_t threads) { return size_class(threads) / 2; }

std::uint32_t key_of(const launch_class& launch) {
  return launch.candidates << 13 | size_class(launch.table_bytes) << 7 |
         thread_class(launch.threads) << 1 | static_cast<unsigned>(launch.fresh);
}

/// A settled choice as the disk cache holds it.
struct stored_choice {
  std::array<double, place_count> microseconds;
  std::array<int, place_count> launches;
  int chosen;
};

void log(const placement& decided) {
  if (!settings::get().log) return;
  std::string timings;
  for (const placement::timing& each : decided.timings) {
    timings +=
        fmt::format(", {} {:.1f} us x{}", name_of(each.where), each.microseconds, each.launches);
  }
  const std::string line = fmt::format(
      "constmem: {} on {}, {} tables from {} B, from {} threads: {} {}{}\n", decided.kernel,
      decided.device, decided.fresh ? "fresh" : "unchanged", decided.table_bytes, decided.threads,
      decided.remembered ? "remembered" : "chose", name_of(decided.chosen), timings);
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

struct tuner::choice {
  launch_class launch;
  race trials;
  std::optional<stored_choice> remembered;
  std::uint64_t last_used = 0;
  bool forgotten = false;

  [[nodiscard]] bool settled() const { return remembered || trials.settled(); }
  [[nodiscard]] place best() const {
    return remembered ? static_cast<place>(remembered->chosen) : trials.leader();
  }
};

launch_class launch_class::of(place_set candidates, std::span<const table_values> tables,
                              std::uint64_t threads) {
  launch_class result{candidates, 0, threads, false};
  for (const table_values& each : tables) {
    result.table_bytes += each.bytes;
    if (image* values = each.host.get()) result.fresh = values->note_launch() || result.fresh;
  }
  return result;
}

tuner::decision::~decision() {
  if (!trial_) return;
  const std::scoped_lock locked{owner_->lock_};
  trial_->trials.abandon_trial(where);
}

void tuner::decision::submit(
    double host_microseconds,
    const std::function<std::unique_ptr<stopwatch>()>& device_time) noexcept {
  try {
    const std::scoped_lock locked{owner_->lock_};
    owner_->timed_.push_back({trial_, where, host_microseconds, device_time()});
    trial_ = nullptr;
  } catch (...) {  // NOLINT(bugprone-empty-catch): the destructor abandons the trial.
  }
}

tuner::tuner(subject about, disk_cache& memory) : about_{std::move(about)}, memory_{memory} {
  selector_registry::get().add(*this);
}

tuner::~tuner() { selector_registry::get().remove(*this); }

std::optional<place> tuner::settled(const launch_class& launch) const {
  const std::uint32_t key = key_of(launch);
  const std::uint32_t known = settled_[key % settled_.size()].load(std::memory_order_relaxed);
  if (known >> place_bits != key) return std::nullopt;
  return static_cast<place>(known & ((1U << place_bits) - 1));
}

tuner::decision tuner::choose(const launch_class& launch, bool may_try) {
  if (const std::optional<place> pinned = settings::get().pinned_place) {
    return contains(launch.candidates, *pinned) ? *pinned : safest(launch.candidates);
  }
  const std::scoped_lock locked{lock_};
  collect();
  std::shared_ptr<choice> state = choice_for(launch);
  state->last_used = ++clock_;
  if (state->settled()) {
    publish(*state);
  } else if (may_try) {
    if (const std::optional<place> trial = state->trials.next_trial()) {
      return {*trial, this, std::move(state)};
    }
  }
  return state->best();
}

void tuner::report(std::vector<placement>& all) {
  const std::scoped_lock locked{lock_};
  for (const auto& [key, each] : choices_) all.push_back(describe(*each));
}

void tuner::forget() {
  const std::scoped_lock locked{lock_};
  for (const auto& [key, each] : choices_) {
    each->forgotten = true;
    memory_.erase(stored_key(key));
  }
  choices_.clear();
  for (std::atomic<std::uint32_t>& slot : settled_) slot = 0;
}

std::shared_ptr<tuner::choice> tuner::choice_for(const launch_class& launch) {
  const std::uint32_t key = key_of(launch);
  if (const auto known = choices_.find(key); known != choices_.end()) return known->second;
  if (choices_.size() >= most_classes) {
    choices_.erase(std::ranges::min_element(
        choices_, {}, [](const auto& entry) { return entry.second->last_used; }));
  }
  const auto added =
      std::make_shared<choice>(choice{launch, {launch.candidates, about_.risky}, {}});
  const std::optional<std::string> stored = memory_.load(stored_key(key));
  if (stored && stored->size() == sizeof(stored_choice) &&
      selector_registry::get().trusts_earlier_runs()) {
    std::memcpy(&added->remembered.emplace(), stored->data(), sizeof(stored_choice));
    log(describe(*added));
  }
  return choices_.emplace(key, added).first->second;
}

// Streams finish in any order, so a launch that is still running goes to the back.
void tuner::collect() {
  while (!timed_.empty()) {
    const std::optional<double> on_device = timed_.front().device_time->microseconds();
    if (!on_device) {
      timed_.splice(timed_.end(), timed_, timed_.begin());
      return;
    }
    const timed_launch done = std::move(timed_.front());
    timed_.pop_front();
    if (*on_device < 0) {
      done.trial->trials.abandon_trial(done.where);
      continue;
    }
    // Host and device overlap, so the larger time sets the rate; the smaller still breaks ties.
    finish_trial(*done.trial, done.where, std::hypot(done.host_microseconds, *on_device));
  }
}

void tuner::finish_trial(choice& trial, place where, double microseconds) {
  if (trial.forgotten || trial.settled()) return;
  trial.trials.finish_trial(where, microseconds);
  if (!trial.settled()) return;
  const placement decided = describe(trial);
  stored_choice stored{{}, {}, static_cast<int>(decided.chosen)};
  for (const placement::timing& each : decided.timings) {
    stored.microseconds[static_cast<unsigned>(each.where)] = each.microseconds;
    stored.launches[static_cast<unsigned>(each.where)] = each.launches;
  }
  memory_.store(stored_key(key_of(trial.launch)),
                {reinterpret_cast<const char*>(&stored), sizeof stored});
  log(decided);
}

void tuner::publish(const choice& decided) {
  const std::uint32_t key = key_of(decided.launch);
  settled_[key % settled_.size()] = key << place_bits | static_cast<unsigned>(decided.best());
}

placement tuner::describe(const choice& each) const {
  placement result{.kernel = about_.kernel,
                   .device = about_.device,
                   .table_bytes = std::size_t{1} << size_class(each.launch.table_bytes),
                   .threads = std::uint64_t{1} << (2 * thread_class(each.launch.threads)),
                   .fresh = each.launch.fresh,
                   .chosen = each.best(),
                   .settled = each.settled(),
                   .remembered = each.remembered.has_value(),
                   .timings = each.trials.timings()};
  for (const place where : safest_first) {
    const auto index = static_cast<unsigned>(where);
    if (!each.remembered || each.remembered->launches[index] == 0) continue;
    result.timings.push_back(
        {where, each.remembered->microseconds[index], each.remembered->launches[index]});
  }
  return result;
}

digest tuner::stored_key(std::uint32_t key) const {
  return about_.identity.with("placement").with(about_.kernel).with(about_.device).with(key);
}

}  // namespace constmem::detail
