#include "opencl/constant_budget.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

namespace constmem::detail {

place_list constant_budget::fit(place_list places, std::span<const table_values> tables,
                                std::span<const place_set> allowed) const {
  constant_budget taken{0, 0};
  for (const bool movable : {false, true}) {
    for (std::size_t table = 0; table < tables.size(); ++table) {
      const place where = places[table];
      if (where != place::constant && where != place::baked) continue;
      if (contains(allowed[table], place::global) != movable) continue;
      const constant_budget with{taken.bytes + round_up(tables[table].bytes, unit_bytes),
                                 taken.count + 1};
      if (movable && (with.bytes > bytes || with.count > count)) {
        places[table] = place::global;
      } else {
        taken = with;
      }
    }
    if (taken.bytes > bytes) throw capacity_error{"constant memory", taken.bytes, bytes};
    if (taken.count > count) {
      throw error{fmt::format("{} tables are fixed to constant memory, but the device allows {}",
                              taken.count, count)};
    }
  }
  return places;
}

}  // namespace constmem::detail
