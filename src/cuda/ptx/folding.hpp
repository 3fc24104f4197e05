#pragma once

// Compiles values into a kernel that knows nothing of this library. A load from a fixed place in a
// `__constant__` variable or a parameter is given its result as a constant. The assembler does the
// rest: it drops the load and the branches that are now dead, unrolls loops whose count is now
// known, and moves the arrays that they index into registers.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/ptx/module.hpp"

namespace constmem::detail::cuda {

/// From the start of a variable or a parameter.
using known_bytes = std::vector<std::optional<std::byte>>;

/// `known` is by the name of the variable or parameter.
void fold_loads(const ptx_module& code,
                const std::map<std::string, known_bytes, std::less<>>& known, text_edits& edits);

/// A declaration that the host can look up, and that starts with the known bytes.
std::string declaration_with(const ptx_module::variable& variable, const known_bytes& known);

/// Whether the threads of a warp may read the variable at different addresses, in this entry.
bool may_be_read_apart(const ptx_module& code, std::string_view entry, std::string_view variable);

}  // namespace constmem::detail::cuda
