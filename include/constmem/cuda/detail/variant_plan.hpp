#pragma once

// Which variants of an entry are compiled ahead. It runs at compile time for `launch<f>`, and at
// run time for source that the library builds.

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/launch_description.hpp>

namespace constmem::detail {

/// A launch copies all the parameter bytes that its kernel declares, so there are several sizes.
inline constexpr unsigned parameter_sizes[] = {256, 1024, 3840, max_parameter_bytes};

struct variant_plan {
  place_list places;
  unsigned parameter_bytes;  ///< One of `parameter_sizes`, or 0.
  bool owns_shared;          ///< For launches with no dynamic shared memory of their own.

  /// Whether the table's offset is always 0.
  [[nodiscard]] constexpr bool is_at_start(std::size_t table) const {
    for (std::size_t earlier = 0; earlier < table; ++earlier) {
      if (places[earlier] == places[table]) return false;
    }
    return places[table] == place::parameter || (places[table] == place::shared && owns_shared);
  }
};

struct entry_plan {
  /// The first is the safest. It is also the one that LTO code is made of.
  short_list<variant_plan, place_count * 4> variants;
  std::size_t table_count;
  unsigned alignment;   ///< Of the parameter block and of shared memory.
  bool has_known_part;  ///< If so, the one variant never runs.
  bool needs_lto_code;  ///< For any launch at all.
};

constexpr entry_plan plan_entry(const argument_type* arguments, std::size_t count) {
  entry_plan plan{{}, 0, unit_bytes, false, false};
  place_set tables[max_tables]{};
  for (const argument_type* each = arguments; each != arguments + count; ++each) {
    if (each->kind == argument_kind::symbol) {
      plan.needs_lto_code = plan.needs_lto_code || each->has_known_part() ||
                            each->table.allowed() != bit_of(place::constant);
      continue;
    }
    plan.has_known_part = plan.has_known_part || each->has_known_part();
    if (each->kind != argument_kind::table) continue;
    tables[plan.table_count++] = each->table.untuned();
    plan.needs_lto_code = plan.needs_lto_code || each->table.is_tuned ||
                          contains(each->table.allowed(), place::baked);
    // A record's type does not show what its vectors hold.
    if (each->table.rank == 0 || each->type.alignment > unit_bytes) plan.alignment = max_alignment;
  }
  plan.needs_lto_code = plan.needs_lto_code || plan.has_known_part;

  const auto ways = plan_places(tables, plan.table_count);
  for (const place_list& places : ways) {
    if (plan.has_known_part || places.uses(place::baked)) continue;
    const bool has_block = places.uses(place::parameter);
    if (!has_block && places.uses(place::shared)) plan.variants.add({places, 0, true});
    for (const unsigned bytes : parameter_sizes) {
      plan.variants.add({places, has_block ? bytes : 0, false});
      if (!has_block) break;
    }
  }
  // Even a kernel that is always built at run time has one, which keeps the file's variables alive.
  if (plan.variants.count == 0) {
    place_list places = ways.each[0];
    for (std::size_t table = 0; table < plan.table_count; ++table) {
      if (places[table] != place::constant) places[table] = place::global;
    }
    plan.variants.add({places, 0, false});
  }
  return plan;
}

}  // namespace constmem::detail
