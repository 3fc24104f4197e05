#pragma once

// Code that is built at run time is a module of its own, and would get its own copies of the user's
// variables. Instead it is made to read their addresses from a list, which is filled in at loading.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/compile/machine_code.hpp"
#include "cuda/ptx/module.hpp"

namespace constmem::detail::cuda {

inline constexpr const char* address_list_name = "constmem_addresses";

/// Whether the variable is the library's own, the compiler's, or an empty object of libcu++.
bool is_generated(std::string_view name);

/// The names of all the user's variables that the module defines.
std::vector<std::string> user_variables(const ptx_module& code);
/// Those of them that are declared `static` inside a function.
std::vector<std::string> local_statics(const ptx_module& code);
/// Whether the variable is an array with first values, which the module only reads.
bool is_lookup_table(const ptx_module& code, std::string_view name);

/// Bound symbols, which the module keeps for itself, and whether each moves to global memory.
using own_variables = std::map<std::string, bool, std::less<>>;

/// Redirects each use of a user's variable, and returns them in the order of the list. Those in
/// `__constant__` memory are then read as global memory. Unused variables are dropped, and so are
/// the module's own copies, unless they have first values or `keeps_copies` is set. Throws
/// `build_error` for code that cannot share.
std::vector<machine_code::variable> share_variables(const ptx_module& code, bool keeps_copies,
                                                    text_edits& edits,
                                                    const own_variables& own = {});

}  // namespace constmem::detail::cuda
