#pragma once

#include <set>
#include <string>
#include <string_view>

namespace constmem::detail::opencl {

struct instrumented_source {
  std::string text;
  std::set<std::string_view> table_names;  ///< Of every kernel. They point into the source.
};

/// The source with code at the top of each kernel that opens its tables, and then in `kernel` the
/// prologue.
instrumented_source instrument(std::string_view source, std::string_view kernel,
                               const std::string& prologue);

}  // namespace constmem::detail::opencl
