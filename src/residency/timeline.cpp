#include "residency/timeline.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

namespace constmem::detail {

timeline::~timeline() {
  if (is_deferring_) --deferring_streams_;
  for (const mark& each : marks_) {
    if (each.event != nullptr) device_.destroy_event(each.event);
  }
}

std::uint64_t timeline::record(void* stream) noexcept {
  const std::uint64_t number = ++issued_;
  may_defer_ = ++records_ >= records_before_deferring ? most_deferred : 0;
  if (std::exchange(is_deferring_, false)) --deferring_streams_;
  try {
    mark& next = next_mark();
    if (next.event == nullptr) next.event = device_.create_event();
    device_.record(next.event, stream, device::scope::local);
    const std::scoped_lock locked{marks_lock_};
    next.number = number;
    if (count_ < capacity) ++count_;
    recorded_.store(number, std::memory_order_release);
  } catch (...) {
    // The work is already queued, so the only true fence left is to see it finish.
    device_.drain(stream);
    const std::scoped_lock locked{marks_lock_};
    note_passed(number);
  }
  return number;
}

std::uint64_t timeline::record_or_defer(void* stream) noexcept {
  if (may_defer_ == 0) return record(stream);
  if (!std::exchange(is_deferring_, true) && ++deferring_streams_ > most_deferring_streams) {
    return record(stream);
  }
  --may_defer_;
  return ++issued_;
}

bool timeline::has_passed(std::uint64_t number) {
  if (known_passed(number)) return true;
  const std::scoped_lock locked{marks_lock_};
  return known_passed(number) || (number <= recorded_ && poll(covering(number)));
}

void timeline::make_wait(void* stream, std::uint64_t number) {
  // A stream that is in use records its next fence within microseconds.
  constexpr std::chrono::microseconds patience{500};
  for (const auto start = std::chrono::steady_clock::now(); is_only_promised(number);) {
    std::this_thread::yield();
    if (std::chrono::steady_clock::now() - start < patience) continue;
    device_.wait_for_all();
    const std::scoped_lock locked{marks_lock_};
    note_passed(number);
  }
  std::unique_lock locked{marks_lock_};
  if (known_passed(number)) return;
  event_handle event = covering(number).event;
  locked.unlock();
  // If the event is recorded again meanwhile, that is later in the same stream, which is safe.
  device_.wait(stream, event, device::scope::local);
}

timeline::mark& timeline::covering(std::uint64_t number) {
  std::size_t index = 0;
  while (at(index).number < number) ++index;
  return at(index);
}

bool timeline::poll(const mark& pending) {
  if (known_passed(pending.number)) return true;
  if (!device_.has_passed(pending.event)) return false;
  note_passed(pending.number);
  return true;
}

void timeline::note_passed(std::uint64_t number) { passed_ = std::max(passed_.load(), number); }

// With every event in use, the newest moves forward. The old ones stay, to show progress.
timeline::mark& timeline::next_mark() {
  if (count_ < capacity) return at(count_);
  const std::scoped_lock locked{marks_lock_};
  if (records_ % records_between_polls != 0) {
    return at(capacity - 1);
  }
  if (!poll(at(capacity - 2))) poll(at(0));
  while (count_ > 0 && known_passed(at(0).number)) {
    oldest_ = (oldest_ + 1) % capacity;
    --count_;
  }
  return at(count_ < capacity ? count_ : capacity - 1);
}

}  // namespace constmem::detail
