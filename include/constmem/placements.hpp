#pragma once

#include <constmem/detail/export.hpp>
#include <constmem/place.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace constmem {

/// "constant", "parameter", "shared", "global" or "baked".
CONSTMEM_API const char* name_of(place where) noexcept;

/// What trials have shown about one kernel, device and class of launch.
struct placement {
  struct timing {
    place where;
    double microseconds;  ///< The median cost of a launch, host and device together.
    int launches;         ///< How many were timed.
  };

  /// One way to run the launch.
  struct candidate {
    std::string source;   ///< The arguments that ask for it, with `_1` for the first, and so on.
    std::string outcome;  ///< "chosen", or why not.
    double microseconds;
    int launches;
  };

  std::string kernel;
  std::string device;
  std::size_t table_bytes = 0;        ///< The class reaches up to twice this.
  std::uint64_t threads = 0;          ///< The class reaches up to four times this.
  bool fresh = false;                 ///< Whether some table had new values.
  place chosen = place::global;       ///< Of the first table that has a choice.
  std::string source;                 ///< The whole choice, as `candidate::source`.
  bool settled = false;               ///< If not, trials go on and the choice may change.
  bool remembered = false;            ///< Settled by an earlier run.
  std::vector<timing> timings;        ///< Of the candidates that have run.
  std::vector<candidate> candidates;  ///< The first is the one that needs no background compile.
};

/// Every class of launch that has had a choice to make.
CONSTMEM_API std::vector<placement> placements();

/// Forgets the choices, those of earlier runs too. The next launches are timed again.
CONSTMEM_API void retune();

}  // namespace constmem
