#include "tuning/launch_layout.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <array>

#include "tuning/baked_image.hpp"

namespace constmem::detail {

void shortage::raise() const {
  constexpr std::array names{"constant memory", "the kernel's parameters", "shared memory",
                             "global memory", "a baked kernel"};
  throw capacity_error{names[static_cast<unsigned>(where)], requested, available};
}

footprint lay_out(const place_list& places, std::span<const table_values> tables,
                  std::size_t user_shared_bytes, std::size_t* offsets) {
  footprint needed{.shared = user_shared_bytes};
  for (std::size_t index = 0; const table_values& table : tables) {
    const std::size_t padded = round_up(table.bytes, unit_bytes);
    const place where = places[index];
    std::size_t offset = 0;
    if (where == place::constant) needed.arena += padded;
    if (where == place::baked) needed.baked += table.bytes;
    if (padded > 0 && (where == place::parameter || where == place::shared)) {
      std::size_t& end = where == place::parameter ? needed.parameter : needed.shared;
      offset = round_up(end, table.alignment);
      end = offset + padded;
    }
    if (offsets != nullptr) offsets[index] = offset;
    ++index;
  }
  return needed;
}

std::optional<shortage> find_shortage(const footprint& needed, const variant_room& room,
                                      std::size_t user_shared_bytes) {
  if (needed.arena > room.arena) return shortage{place::constant, needed.arena, room.arena};
  if (needed.parameter > room.parameter) {
    return shortage{place::parameter, needed.parameter, room.parameter};
  }
  if (needed.shared > room.shared) {
    const std::size_t before = needed.shared > user_shared_bytes ? user_shared_bytes : 0;
    return shortage{place::shared, needed.shared - before,
                    room.shared - std::min(room.shared, before)};
  }
  if (needed.baked > max_baked_bytes) return shortage{place::baked, needed.baked, max_baked_bytes};
  return std::nullopt;
}

}  // namespace constmem::detail
