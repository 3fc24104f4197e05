#include "tuning/selector_registry.hpp"

#include <array>

#include "tuning/selector.hpp"

namespace constmem {
namespace detail {

selector_registry& selector_registry::get() {
  static selector_registry& once = *new selector_registry;
  return once;
}

void selector_registry::add(tuner& added) {
  const std::scoped_lock locked{lock_};
  tuners_.push_back(&added);
}

void selector_registry::remove(tuner& removed) noexcept {
  const std::scoped_lock locked{lock_};
  tuners_.remove(&removed);
}

std::vector<placement> selector_registry::report() {
  const std::scoped_lock locked{lock_};
  std::vector<placement> all;
  for (tuner* each : tuners_) each->report(all);
  return all;
}

void selector_registry::forget() {
  const std::scoped_lock locked{lock_};
  retuned_ = true;
  for (tuner* each : tuners_) each->forget();
}

}  // namespace detail

const char* name_of(place where) noexcept {
  constexpr std::array names{"constant", "parameter", "shared", "global", "baked"};
  return names[static_cast<unsigned>(where)];
}

std::vector<placement> placements() { return detail::selector_registry::get().report(); }

void retune() { detail::selector_registry::get().forget(); }

}  // namespace constmem
