#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace constmem::detail::cuda {

/// Run-time source keeps in this array, for each table, its view's static extents and then size.
inline constexpr std::string_view static_extents_name = "constmem_static_extents";

/// What the library needs to know about the variables of a PTX module.
struct ptx_module {
  struct variable {
    std::string name;  ///< As the user wrote it.
    bool is_constant;  ///< In `__constant__` memory.
  };

  explicit ptx_module(std::string_view text);

  std::string without_unused_variables;
  std::vector<variable> user_variables;  ///< Those that the code uses.
  std::vector<long long> static_extents;
};

}  // namespace constmem::detail::cuda
