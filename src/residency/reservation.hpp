#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "residency/residency.hpp"

namespace constmem::detail {

/// One table that a launch needs on the device.
struct claim {
  const table_values* values = nullptr;
  /// Global memory, or one module's arena. None means every arena, as a lease needs.
  std::optional<bank> where = bank{};

  device_copy* copy = nullptr;  ///< Set by the reservation, unless the table is empty.
  address start = 0;            ///< An offset in an arena; an address in global memory.

  [[nodiscard]] bool in_arena() const { return !where || where->id != global_bank; }
  [[nodiscard]] bank_id bank_wanted() const { return where ? where->id : every_bank; }
};

/// Makes tables resident for one launch, which the caller queues while this lives. The constructor
/// pins all the ranges together and queues the uploads; the destructor fences and unpins them.
/// During capture the values are uploaded at once, and the graph holds the ranges.
class reservation {
 public:
  reservation(residency& state, const stream_info& stream, std::span<claim> claims);
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation();

  /// Null during capture.
  [[nodiscard]] const std::shared_ptr<timeline>& line() const { return line_; }

 private:
  struct upload {
    const claim* wanted;
    bank where;
    std::vector<byte_range> parts;
    bool immediate;
  };

  enum class outcome : std::uint8_t { placed, other_threads, device_backlog, no_room };
  enum class readiness : std::uint8_t { being_written, after_wait, ready };

  reservation(residency& state, const stream_info& stream);

  // The caller holds the residency's lock.
  void place_all(std::unique_lock<word_lock>& locked);
  outcome try_all(copy_cache::search order);
  outcome place(claim& wanted, copy_cache::search order);
  outcome make_copy(claim& wanted, copy_cache::search order, device_copy* slow, bool being_written);
  readiness assess(device_copy& copy, const claim& wanted);
  bool refresh(device_copy& copy, claim& wanted);
  void pin(device_copy& copy, claim& wanted, const std::vector<byte_range>* changes = nullptr);
  void unpin_all() noexcept;
  [[noreturn]] void throw_no_room() const;
  [[nodiscard]] std::span<const bank> banks_of(const claim& wanted) const;
  [[nodiscard]] std::size_t limit_of(const claim& wanted) const;
  [[nodiscard]] bool is_immediate(const claim& wanted, std::size_t bytes) const;
  [[nodiscard]] observer writer(const claim& wanted, std::size_t bytes) const;

  void issue();
  std::uint64_t add_fence() noexcept;

  residency& state_;
  const stream_info& stream_;
  std::span<claim> claims_;
  std::shared_ptr<timeline> line_;
  std::unique_lock<word_lock> turn_;

  std::vector<fence> stream_waits_;
  std::vector<fence> host_waits_;
  std::vector<upload> uploads_;
  bool needs_uploads_fence_ = false;
  std::uint64_t uploads_fence_ = 0;  // 0 if the launch's own fence stands in.
  bool issued_ = false;
};

}  // namespace constmem::detail
