#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "residency/timeline.hpp"

namespace constmem::detail {

/// Each module's arena is a bank. Banks share one set of offsets but not their contents, so work on
/// one never delays another. Global memory is one more bank.
using bank_id = std::uint64_t;
inline constexpr bank_id every_bank = 0;
inline constexpr bank_id global_bank = 1;

struct bank {
  bank_id id = global_bank;
  address base = 0;
  std::size_t bytes = ~std::size_t{0};
};

/// Tells which fences stand in the way of one stream, asking the device as little as it can.
class observer {
 public:
  /// With no timeline it speaks for the host, for which only finished work is out of the way.
  explicit observer(const timeline* own = nullptr, bank_id wanted = every_bank)
      : own_{own}, bank_{wanted} {}

  /// The same stream's view from memory alone, in which a fence that may be pending is.
  [[nodiscard]] observer without_asking() const {
    observer quiet{own_, bank_};
    quiet.asks_ = false;
    return quiet;
  }

  bool must_wait(const fence& other);
  /// Whether waiting for it would stop the host, not just the stream.
  [[nodiscard]] bool must_stall(const fence& other) const {
    return other.line && other.line.get() != own_ && other.line->is_only_promised(other.number);
  }
  [[nodiscard]] bool concerns(bank_id other) const {
    return bank_ == every_bank || other == every_bank || other == bank_;
  }

 private:
  const timeline* own_;
  bank_id bank_;
  bool asks_ = true;
  std::vector<std::pair<const timeline*, std::uint64_t>> pending_;  // The earliest seen of each.
};

/// Who uses a piece of memory, and until when.
class readers {
 public:
  int pins = 0;   ///< Launches that are being issued.
  int holds = 0;  ///< Leases and graphs.

  [[nodiscard]] bool claimed() const { return pins > 0 || holds > 0; }
  [[nodiscard]] bool blocks(observer& writer) const;
  [[nodiscard]] bool includes(const timeline* line) const;
  [[nodiscard]] bool stalls(const observer& writer) const;
  [[nodiscard]] bool free_for(observer& writer) const { return !claimed() && !blocks(writer); }
  void collect_blockers(observer& writer, std::vector<fence>& found) const;

  /// Makes room, so that each pin and hold can be followed by a `note` that cannot throw.
  void prepare_note();
  void note(const std::shared_ptr<timeline>& line, std::uint64_t number, bank_id where) noexcept;

  /// Takes on the unfinished work of a former tenant of the same addresses.
  void inherit(const readers& former, observer& host);
  /// For a writer that has waited for these, and will note itself in their place.
  void forget(bank_id where) noexcept;

  /// Only to be prefetched.
  [[nodiscard]] const void* uses() const { return uses_.data(); }

 private:
  struct use {
    fence until;
    bank_id where;
  };

  std::vector<use> uses_;  // At most one for each stream and bank.
};

}  // namespace constmem::detail
