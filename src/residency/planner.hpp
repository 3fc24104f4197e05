#pragma once

#include <cstdint>
#include <vector>

#include "residency/launch_plan.hpp"
#include "residency/ranges/global_heap.hpp"

namespace constmem::detail {

inline constexpr std::size_t constant_bank_bytes = std::size_t{64} << 10;
inline constexpr std::size_t default_arena_bytes = std::size_t{48} << 10;

/// The memory that one device has for tables.
struct device_memory {
  /// A lease must fit the smallest arena.
  [[nodiscard]] std::size_t lease_limit() const;

  copy_cache arena;
  global_heap heap;
  std::vector<bank> banks;
};

/// Chooses and pins a range for each table of one launch, and writes the waits and uploads that
/// this needs into the plan. It queues nothing, so it can run under the residency's lock.
class planner {
 public:
  enum class outcome : std::uint8_t { placed, other_threads, no_constant_room, no_global_room };

  /// `copies` lists, for each claim, its image's copies on this device; null if it has no image.
  planner(device_memory& memory, launch_plan& plan,
          std::span<std::vector<device_copy*>* const> copies)
      : memory_{memory}, plan_{plan}, copies_{copies} {}

  /// Pins all the claims or none.
  outcome try_all(copy_cache::search order);
  /// After `no_global_room`: the size of the table that found none.
  [[nodiscard]] std::size_t missing_bytes() const { return missing_bytes_; }
  [[noreturn]] void throw_no_constant_room() const;

  static void unpin_all(launch_plan& plan) noexcept;

 private:
  enum class readiness : std::uint8_t { being_written, after_wait, ready };

  outcome place(claim& wanted, copy_cache::search order);
  outcome make_copy(claim& wanted, copy_cache::search order, device_copy* slow, bool being_written);
  readiness assess(device_copy& copy, const claim& wanted);
  bool refresh(device_copy& copy, claim& wanted);
  void pin(device_copy& copy, claim& wanted, const std::vector<byte_range>& changes = {});

  [[nodiscard]] std::vector<device_copy*>* copies_of(const claim& wanted) const {
    return copies_[static_cast<std::size_t>(&wanted - plan_.claims.data())];
  }
  [[nodiscard]] std::span<const bank> banks_of(const claim& wanted) const;
  [[nodiscard]] std::size_t limit_of(const claim& wanted) const;
  [[nodiscard]] bool is_immediate(const claim& wanted, std::size_t bytes) const;
  [[nodiscard]] observer writer(const claim& wanted, std::size_t bytes) const;

  device_memory& memory_;
  launch_plan& plan_;
  std::span<std::vector<device_copy*>* const> copies_;
  std::size_t missing_bytes_ = 0;
};

}  // namespace constmem::detail
