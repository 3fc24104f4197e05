#include <constmem/detail/word_lock.hpp>

#include <atomic>

namespace constmem::detail {
namespace {

constexpr int unlocked = 0;
constexpr int locked_alone = 1;
constexpr int locked_with_sleepers = 2;
constexpr int spins = 16384;

}  // namespace

bool word_lock::try_lock() noexcept {
  const std::atomic_ref state{state_};
  int seen = state.load(std::memory_order_relaxed);
  return seen == unlocked &&
         state.compare_exchange_strong(seen, locked_alone, std::memory_order_acquire);
}

void word_lock::lock() noexcept {
  for (int spin = 0; spin < spins; ++spin) {
    if (try_lock()) return;
  }
  sleep_until_locked();
}

void word_lock::sleep_until_locked() noexcept {
  const std::atomic_ref state{state_};
  while (state.exchange(locked_with_sleepers, std::memory_order_acquire) != unlocked) {
    state.wait(locked_with_sleepers, std::memory_order_relaxed);
  }
}

void word_lock::unlock() noexcept {
  const std::atomic_ref state{state_};
  if (state.exchange(unlocked) == locked_with_sleepers) state.notify_one();
}

}  // namespace constmem::detail
