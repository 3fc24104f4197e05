#pragma once

// Writes the CUDA source that defines the hooks of cuda/device/linked_places.cuh.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tuning/candidate.hpp"

namespace constmem::detail::cuda {

/// For a candidate whose facts hold for `launch`. The kernel reads each record in `copied` from a
/// copy of its own, in which the known members are constants.
std::string hooks_for(const candidate& wanted, const described_launch& launch,
                      std::span<const std::size_t> copied = {});

/// The arguments that are small records with known members. The compiler always folds a store to a
/// copy, while it forgets an assumption about memory at the next barrier.
std::vector<std::size_t> records_to_copy(const candidate& wanted, const described_launch& launch);

/// Hooks that give each of these arguments an address about which the compiler knows nothing. The
/// PTX then shows all that the kernel may do with it.
std::string probing_hooks(std::span<const std::size_t> tables);
/// The name that such an address starts from.
std::string probe_name(std::size_t argument);

}  // namespace constmem::detail::cuda
