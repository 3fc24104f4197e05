#pragma once

#include <cstddef>
#include <cstdint>

namespace constmem {

/// The state of one device's constant memory. Sizes are bytes; counts run from the first use.
struct usage_report {
  std::size_t capacity = 0;      ///< Constant memory that tables can use.
  std::size_t used = 0;          ///< Held by leases and graphs.
  std::size_t cached = 0;        ///< Left by launches; given up when the room is needed.
  std::size_t largest_free = 0;  ///< The largest table that can be leased now.
  std::size_t device_bytes = 0;  ///< Global memory that holds tables.

  std::uint64_t uploads = 0;         ///< Copies to the device.
  std::uint64_t uploaded_bytes = 0;  ///< Their total size.
  std::uint64_t allocations = 0;     ///< Requests to the driver for device memory.
  std::uint64_t evictions = 0;       ///< Live tables pushed out to make room.
  std::uint64_t waits = 0;           ///< Times that a stream had to wait for another.
  std::uint64_t spills = 0;          ///< Times that a lack of constant memory chose the place.
};

}  // namespace constmem
