#include "core/tuner_registry.hpp"

#include <array>

#include "core/tuner.hpp"

namespace constmem {
namespace detail {

tuner_registry& tuner_registry::get() {
  static tuner_registry& once = *new tuner_registry;
  return once;
}

void tuner_registry::add(tuner& added) {
  const std::scoped_lock locked{lock_};
  tuners_.push_back(&added);
}

void tuner_registry::remove(tuner& removed) noexcept {
  const std::scoped_lock locked{lock_};
  tuners_.remove(&removed);
}

std::vector<placement> tuner_registry::report() {
  const std::scoped_lock locked{lock_};
  std::vector<placement> all;
  for (tuner* each : tuners_) each->report(all);
  return all;
}

void tuner_registry::forget() {
  const std::scoped_lock locked{lock_};
  retuned_ = true;
  for (tuner* each : tuners_) each->forget();
}

}  // namespace detail

const char* name_of(place where) noexcept {
  constexpr std::array names{"constant", "parameter", "shared", "global", "baked"};
  return names[static_cast<unsigned>(where)];
}

std::vector<placement> placements() { return detail::tuner_registry::get().report(); }

void retune() { detail::tuner_registry::get().forget(); }

}  // namespace constmem
