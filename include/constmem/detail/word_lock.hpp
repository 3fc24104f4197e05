#pragma once

namespace constmem::detail {

/// A mutex of four bytes that spins briefly before it sleeps. A `std::mutex` would be a large part
/// of a small table, and it sleeps at once, which costs more than a whole launch.
class word_lock {
 public:
  class guard {
   public:
    explicit guard(word_lock& lock) noexcept : lock_{lock} { lock_.lock(); }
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
  int state_ = 0;
};

}  // namespace constmem::detail
