#include "tuning/selector_registry.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "support/process.hpp"
#include "tuning/selector.hpp"

namespace constmem {
namespace detail {
namespace {

void before_exit() {
  static std::atomic<bool> has_run{false};
  if (is_forked_child() || has_run.exchange(true)) return;
  selector_registry::get().save();
  stop_compiling();
}

// `exit` destroys its own thread's objects before it runs any handler, so this one comes before the
// drivers and compilers are torn down, however late they registered theirs. The hook of a first
// launch also comes before the thread's objects that a driver has made by then.
template <bool AtLoad>
void hook_this_thread() {
  struct hook {
    ~hook() {
      if (gettid() == getpid()) before_exit();
    }
  };
  [[maybe_unused]] thread_local const hook installed;
}

[[maybe_unused]] const bool hooked_loading_thread = (hook_this_thread<true>(), true);

}  // namespace

selector_registry& selector_registry::get() {
  static selector_registry& once = *new selector_registry;
  return once;
}

void selector_registry::add(selector& added) {
  hook_this_thread<false>();
  const std::scoped_lock locked{lock_};
  // For an `exit` from another thread.
  [[maybe_unused]] static const int registered = std::atexit(before_exit);
  selectors_.push_back(&added);
}

void selector_registry::remove(selector& removed) noexcept {
  const std::scoped_lock locked{lock_};
  selectors_.remove(&removed);
}

std::vector<placement> selector_registry::report() {
  const std::scoped_lock locked{lock_};
  std::vector<placement> all;
  for (selector* each : selectors_) each->report(all);
  return all;
}

void selector_registry::forget() {
  const std::scoped_lock locked{lock_};
  retuned_ = true;
  for (selector* each : selectors_) each->forget();
}

void selector_registry::save() noexcept {
  const std::scoped_lock locked{lock_};
  for (selector* each : selectors_) each->save();
}

}  // namespace detail

const char* name_of(place where) noexcept {
  constexpr std::array names{"constant", "parameter", "shared", "global", "baked"};
  return names[static_cast<unsigned>(where)];
}

std::vector<placement> placements() { return detail::selector_registry::get().report(); }

void retune() { detail::selector_registry::get().forget(); }

}  // namespace constmem
