#pragma once

// What the host and a kernel's entry agree on.

#include <constmem/detail/host_device.hpp>
#include <constmem/place.hpp>

namespace constmem::detail {

/// The place of each table of one launch, four bits each, so that it can be a template argument.
using place_list = unsigned long long;

inline constexpr int max_tables = 16;

CONSTMEM_HOST_DEVICE constexpr place place_of(place_list places, int table) {
  return static_cast<place>((places >> (4 * table)) & 15U);
}

CONSTMEM_HOST_DEVICE constexpr place_list with_place(place_list places, int table, place chosen) {
  return (places & ~(place_list{15} << (4 * table))) |
         (static_cast<place_list>(chosen) << (4 * table));
}

/// The most that a kernel's parameters may take.
inline constexpr unsigned max_parameter_bytes = 32764;

/// Where one table lies in a module's arena: all that a `constant_span` or `constant_ref` holds.
struct arena_handle {
  unsigned offset;  // In units.
  int size;
#ifdef CONSTMEM_CHECKED
  const unsigned long long*
      lease_word;  // Equals `lease_serial` while the lease lasts. May be null.
  unsigned long long lease_serial;
#endif
};

/// Where one table lies for one launch. It begins as an `arena_handle` does, with no lease.
struct table_descriptor {
  unsigned offset;  // In units, from the start of the arena, the parameters or shared memory.
  int size;
  const void* no_lease;
  unsigned long long global_units;  // The address in global memory, in units.
  unsigned length;                  // In units.
  int extents[max_rank];
};

}  // namespace constmem::detail
