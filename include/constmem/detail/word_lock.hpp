#pragma once

#include <constmem/detail/export.hpp>

namespace constmem::detail {

/// A mutex of four bytes. `lock` spins briefly before it sleeps, because sleeping costs more than a
/// whole launch, so it is only for sections that never block.
class CONSTMEM_API word_lock {
 public:
  /// For a section that may block: those who want the lock sleep at once.
  struct without_spinning {};

  class guard {
   public:
    explicit guard(word_lock& lock) noexcept : lock_{lock} { lock_.lock(); }
    guard(word_lock& lock, without_spinning /*tag*/) noexcept : lock_{lock} {
      if (!lock_.try_lock()) lock_.sleep_until_locked();
    }
    guard(const guard&) = delete;
    guard& operator=(const guard&) = delete;
    ~guard() { lock_.unlock(); }

   private:
    word_lock& lock_;
  };

  word_lock() = default;
  word_lock(const word_lock&) = delete;
  word_lock& operator=(const word_lock&) = delete;

  bool try_lock() noexcept;
  void lock() noexcept;
  void unlock() noexcept;

 private:
  void sleep_until_locked() noexcept;

  int state_ = 0;
};

}  // namespace constmem::detail
