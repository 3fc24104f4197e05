#pragma once

// Which candidates are worth a compile, for a launch with tuned tables.

#include <optional>
#include <vector>

#include "tuning/candidate.hpp"

namespace constmem::detail {

/// The likeliest first: the tuned tables go to each place together, with all of `stable` compiled
/// in. `usable` holds the places that the back end has.
std::vector<candidate> first_proposals(const described_launch& launch,
                                       const std::vector<fact>& stable, place_set usable);

/// Those that differ from `best` in one table's place, or in how far loops unroll.
std::vector<candidate> neighbours_of(const candidate& best, const described_launch& launch,
                                     const std::vector<fact>& stable, place_set usable);

/// `asked`, with the small tables that have known parts and no named place moved to the parameters,
/// where a read at a fixed address is an operand. None if there is no such table.
std::optional<candidate> in_parameters(candidate asked, const described_launch& launch);

}  // namespace constmem::detail
