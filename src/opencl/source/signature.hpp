#pragma once

// A kernel's parameters, as the compiler itself reports them.

#include <constmem/detail/launch_description.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/api.hpp"

namespace constmem::detail::opencl {

/// Each `CONSTMEM_TABLE` counts as one.
struct parameter {
  std::string name;
  std::string type;  ///< Of a table's element. It may be the user's own name for a type.
  bool is_table = false;
  bool is_value = false;  ///< Neither a pointer nor an image.
  bool is_local = false;
  bool is_read_only = false;
};

/// Of a kernel whose tables are all in global memory, built with `-cl-kernel-arg-info`.
std::vector<parameter> parameters_of(cl_kernel kernel);

/// The kind and size of a built-in type such as `float` or `uint4`; none for the user's own.
std::optional<type_summary> builtin_type(std::string_view name);

/// Whether a table of `stored` may be read as a built-in type. A struct may be read as a vector.
bool agrees(const type_summary& stored, const type_summary& read);

/// OpenCL C whose errors spell out the kind and size of one of the user's own types.
std::string type_probe(const std::string& type);
/// Reads them from the compiler's log. The size is 0 if it does not say.
type_summary probed_type(std::string_view log);

}  // namespace constmem::detail::opencl
