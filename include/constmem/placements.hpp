#pragma once

#include <constmem/place.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace constmem {

/// "constant", "parameter", "shared", "global" or "baked".
const char* name_of(place where) noexcept;

/// What automatic placement knows about one kernel, device and class of launch.
struct placement {
  struct timing {
    place where;
    double microseconds;  ///< The median cost of a launch, host and device together.
    int launches;         ///< How many were timed.
  };

  std::string kernel;
  std::string device;
  std::size_t table_bytes = 0;  ///< The class reaches up to twice this.
  std::uint64_t threads = 0;    ///< The class reaches up to four times this.
  bool fresh = false;           ///< Whether some table had new values.
  place chosen = place::global;
  bool settled = false;     ///< If not, trials go on and `chosen` may change.
  bool remembered = false;  ///< Settled by an earlier run.
  std::vector<timing> timings;
};

/// Every class of launch that has had a choice to make.
std::vector<placement> placements();

/// Forgets the choices, those of earlier runs too. The next launches are timed again.
void retune();

}  // namespace constmem
