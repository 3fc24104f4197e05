#pragma once

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/table_values.hpp>
#include <constmem/detail/type_summary.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace constmem::detail::opencl {

/// OpenCL C that uses `CONSTMEM_TABLE`, and the text that it becomes for each choice of places.
class table_source {
 public:
  struct table_parameter {
    std::string type;
    std::string name;
  };

  table_source(std::string_view as_saved, std::string_view declarations);

  /// The tables of each definition of the kernel, in order; `#if` can leave several.
  [[nodiscard]] std::vector<std::vector<table_parameter>> definitions_of(
      std::string_view kernel) const;

  /// With no `names`, every table is in global memory. `tables` are needed only to bake.
  [[nodiscard]] std::string text(std::span<const table_parameter> names, place_list places,
                                 std::span<const table_values> tables) const;

 private:
  struct definition {
    std::string kernel;
    std::vector<table_parameter> tables;
  };

  std::string declarations_;
  std::string source_;  // With a call that opens each table at the top of each kernel.
  std::vector<definition> definitions_;
};

/// The kind and size of a built-in type such as `float` or `uint4`; none for the user's own.
std::optional<type_summary> builtin_type(std::string_view name);

}  // namespace constmem::detail::opencl
