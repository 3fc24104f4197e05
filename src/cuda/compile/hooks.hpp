#pragma once

// Writes the CUDA source that defines the hooks of cuda/device/linked_places.cuh.

#include <cstddef>
#include <span>
#include <string>

#include "tuning/candidate.hpp"

namespace constmem::detail::cuda {

/// For a candidate whose facts hold for `launch`.
std::string hooks_for(const candidate& wanted, const described_launch& launch);

/// Hooks that give each of these arguments an address about which the compiler knows nothing. The
/// PTX then shows all that the kernel may do with it.
std::string probing_hooks(std::span<const std::size_t> tables);
/// The name that such an address starts from.
std::string probe_name(std::size_t argument);

}  // namespace constmem::detail::cuda
