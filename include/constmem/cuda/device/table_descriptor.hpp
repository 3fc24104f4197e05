#pragma once

// What the host and a kernel's entry agree on.

#include <constmem/detail/host_device.hpp>

namespace constmem::detail {

/// The most that a kernel's parameters may take.
inline constexpr unsigned max_parameter_bytes = 32764;

/// A record up to this size, in `place::parameter`, may be copied so that its known members fold.
inline constexpr unsigned max_copied_record_bytes = 1024;
/// The same for a struct that is passed by value.
inline constexpr unsigned max_copied_value_bytes = 256;

/// Where one table lies in a module's arena: all that a `constant_span` or `constant_ref` holds.
struct arena_handle {
  unsigned offset;  // In units.
  int size;
#ifdef CONSTMEM_CHECKED
  // The word equals the serial while the lease lasts. It is null for a table that is not leased.
  const unsigned long long* lease_word = nullptr;
  unsigned long long lease_serial = 0;
#endif
};

/// Where one table lies for one launch of an entry.
struct table_descriptor {
  unsigned long long global_units;  // The address in global memory, in units.
  unsigned offset;  // In units, from the start of the arena, the parameters or shared memory.
  unsigned length;  // In units.
  detail::shape shape;
};

/// Names the numbers of a descriptor that can be compiled in. The extents follow.
enum class descriptor_field : unsigned char { offset, length, size, first_extent };

}  // namespace constmem::detail
