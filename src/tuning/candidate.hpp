#pragma once

#include <constmem/detail/launch_description.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/digest.hpp"

namespace constmem::detail {

/// A launch's description, with what its back end knows about the grid.
struct described_launch {
  explicit described_launch(const launch_description& launch)
      : mode{launch.mode},
        arguments{launch.arguments, launch.argument_count},
        tables{launch.tables, launch.table_count} {}

  launch_mode mode;
  std::span<const argument> arguments;
  std::span<const table_values> tables;
  std::array<std::uint64_t, 3> block{};  ///< All 0 if the driver chooses it.
  std::uint64_t shared_bytes = 0;        ///< The user's own.
  std::uint64_t threads = 0;
};

/// Up to eight bytes of a launch that can be compiled in.
struct fact {
  enum class about : std::uint8_t {
    value,     ///< Bytes of an ordinary argument.
    shape,     ///< A table's extents, size and alignment.
    contents,  ///< Bytes of a record.
    digest,    ///< A table's values, which are then baked.
    block,     ///< The block's size, and the user's shared bytes.
  };

  std::uint16_t argument;
  about subject;
  std::uint8_t bytes;
  std::uint32_t offset;
  std::uint64_t bits;

  [[nodiscard]] bool holds(const described_launch& launch) const;
  auto operator<=>(const fact&) const = default;
};

/// One way to run a launch: a place for each table, and the facts that are compiled in.
struct CONSTMEM_API candidate {
  place_list places{};
  std::vector<fact> facts = {};  ///< Sorted.
  /// The library proposed it, so nobody has vouched that the kernel is right in these places.
  bool is_proposed = false;
  bool unrolls = true;  ///< Whether loops of known length unroll far past the compiler's own limit.

  /// With the facts that the user has asked for: `known`, `known_extents` and baked values.
  static candidate as_asked(const place_list& places, const described_launch& launch);

  [[nodiscard]] std::span<const fact> facts_about(std::size_t argument, fact::about subject) const;
  [[nodiscard]] bool knows(std::size_t argument, fact::about subject) const {
    return !facts_about(argument, subject).empty();
  }
  [[nodiscard]] bool knows_block() const { return facts_about(0, fact::about::block).size() > 1; }
  [[nodiscard]] digest key() const;
  /// The launch's arguments as the user would write them to get this candidate.
  [[nodiscard]] std::string source(const described_launch& launch) const;

  friend bool operator==(const candidate&, const candidate&) = default;
};

/// All of a launch that could be compiled in, sorted. It leaves out addresses, which would hide
/// their memory space from the compiler, and differ in the next run.
std::vector<fact> facts_of(const described_launch& launch);

}  // namespace constmem::detail
