#pragma once

#include <constmem/detail/parameter.hpp>

#include <array>
#include <cstddef>
#include <span>

#include "cuda/launch/kernel.hpp"
#include "residency/launch_plan.hpp"
#include "support/inline_list.hpp"

namespace constmem::detail::cuda {

/// Throws if a table's shape is not the one that its parameter's type fixes.
void check_extents(const described_launch& launch, std::span<const view_layout> views);

/// Throws if a bound table does not fit its symbol, or overlaps another.
void check_symbols(const described_launch& launch);

/// The bytes of a kernel's parameters for one launch.
class kernel_parameters {
 public:
  kernel_parameters(const described_launch& launch, std::span<const view_layout> views,
                    const runnable& code);

  [[nodiscard]] const footprint& needed() const { return needed_; }
  /// Those that are passed, and not bound to symbols.
  [[nodiscard]] std::size_t table_count() const { return table_count_; }

  /// One for each table that must be on the device.
  void add_claims(inline_list<claim, max_tables_and_symbols>& claims) const;
  /// What the driver takes, once those claims have their ranges.
  void** point_at(std::span<const claim> claims);

 private:
  /// A table as a parameter: a descriptor, or a view that begins with a pointer.
  struct table_bytes {
    alignas(8) std::byte each[max_view_bytes];
    address global;
  };

  [[nodiscard]] bool needs_claim(std::size_t table) const;
  void write_table(std::size_t table, const view_layout& view, const claim* placed);

  const described_launch& launch_;
  std::span<const view_layout> views_;
  const runnable& code_;
  std::size_t table_count_ = 0;
  footprint needed_;
  // The driver copies as many bytes as the kernel declares, set or not.
  std::array<std::size_t, max_tables> offsets_;
  std::array<table_bytes, max_tables> tables_;
  inline_list<void*, 64> pointers_;
  alignas(max_alignment) std::array<std::byte, round_up(max_parameter_bytes, max_alignment)> block_;
};

}  // namespace constmem::detail::cuda
