#pragma once

// Which variants of a kernel exist. Runs at compile time for `launch<f>`, and at run time for
// source that the library builds.

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/table_values.hpp>

namespace constmem::detail {

/// A launch copies all the parameter bytes that its kernel declares, so there are several sizes.
inline constexpr unsigned parameter_sizes[] = {256, 1024, 3840, max_parameter_bytes};

struct variant_plan {
  place candidate;           ///< Where the tables that have a choice go.
  place_list places;         ///< Where each table goes.
  unsigned parameter_bytes;  ///< One of `parameter_sizes`, or 0.
  bool owns_shared = false;  ///< For launches with no dynamic shared memory of their own.
};

struct variant_plans {
  variant_plan each[place_count * 4];
  int count;

  [[nodiscard]] constexpr const variant_plan* begin() const { return each; }
  [[nodiscard]] constexpr const variant_plan* end() const { return each + count; }
};

/// Whether an entry must lay this table out at `max_alignment`. A record always needs it, since its
/// type does not show what its vectors hold.
constexpr bool is_over_aligned(int rank, std::size_t element_alignment) {
  return rank == 0 || element_alignment > unit_bytes;
}

constexpr place_set bit_of(place where) { return 1U << static_cast<unsigned>(where); }
constexpr bool contains(place_set places, place wanted) { return (places & bit_of(wanted)) != 0; }
constexpr bool has_choice(place_set places) { return (places & (places - 1)) != 0; }

/// From the place that is never far from the best to those that can be far from it.
inline constexpr place safest_first[] = {place::global, place::shared, place::parameter,
                                         place::constant, place::baked};

constexpr place safest(place_set places) {
  for (const place each : safest_first) {
    if (contains(places, each)) return each;
  }
  return place::global;
}

constexpr place_set cuda_places(const table_info& table) {
  if (table.places != 0) return table.places;
  return set_of<place::shared, place::global> |
         (table.source == origin::host ? set_of<place::parameter> : 0);
}

/// Tables with a choice move together, so the variants do not multiply. A table that may not follow
/// stays in its safest place. The safest variant comes first.
constexpr variant_plans plan_variants(const place_set* tables, int table_count) {
  place_set candidates = 0;
  for (int table = 0; table < table_count; ++table) {
    if (has_choice(tables[table])) candidates |= tables[table];
  }
  if (candidates == 0) candidates = table_count == 0 ? set_of<place::global> : tables[0];

  variant_plans plans{};
  for (const place candidate : safest_first) {
    if (!contains(candidates, candidate)) continue;
    place_list places = 0;
    place_set used = 0;
    for (int table = 0; table < table_count; ++table) {
      const place chosen = contains(tables[table], candidate) ? candidate : safest(tables[table]);
      places = with_place(places, table, chosen);
      used |= bit_of(chosen);
    }
    const bool has_parameter = contains(used, place::parameter);
    if (!has_parameter && contains(used, place::shared))
      plans.each[plans.count++] = {candidate, places, 0, true};
    for (const unsigned bytes : parameter_sizes) {
      plans.each[plans.count++] = {candidate, places, has_parameter ? bytes : 0};
      if (!has_parameter) break;
    }
  }
  return plans;
}

}  // namespace constmem::detail
