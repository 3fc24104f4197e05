#pragma once

// The address of a function means something only in the module that took it: each module numbers
// its functions in its own way. Virtual calls and function pointers must not cross modules.

#include <string_view>

#include "cuda/ptx/module.hpp"

namespace constmem::detail::cuda {

/// Whether the entry may call a function whose address another kernel took, or leave such an
/// address for one. In doubt it says yes.
bool shares_function_addresses(const ptx_module& code, std::string_view entry);

/// Throws `build_error` if it may.
void check_function_addresses(const ptx_module& code, std::string_view entry);

}  // namespace constmem::detail::cuda
