#pragma once

// Whether an array's elements are those that a kernel reads.

#include <constmem/detail/parameter.hpp>

#include <optional>
#include <string>
#include <vector>

#include "errors.hpp"

namespace constmem::python {

struct element_type {
  /// As NumPy's `dtype.kind`, and 'B' for bfloat16.
  char kind = 'V';
  unsigned bytes = 0;

  static element_type of(nb::handle dtype);
  /// What C++ has no number for counts as a struct.
  [[nodiscard]] detail::type_summary summary() const;
  /// NumPy's, for a number.
  [[nodiscard]] std::string name() const;
  bool operator==(const element_type&) const = default;
};

/// A kernel's parameter, or a symbol.
struct parameter : detail::parameter {
  /// `structs` are those that were declared from Python.
  parameter(const detail::parameter& described, std::string called,
            const std::vector<std::string>& structs);

  [[nodiscard]] bool takes_array() const { return view.kind != detail::view_kind::none; }
  /// How many elements of an array with rows of `row` make one of the kernel's; 0 if it cannot
  /// read them. An array of one dimension has no rows.
  [[nodiscard]] unsigned lanes_of(const element_type& given, long long row) const;
  /// Raises the error of this name, about this parameter.
  [[noreturn]] void refuse(const char* kind, const std::string& reason) const;
  [[noreturn]] void refuse_array(const element_type& given, long long row) const;

  std::string label;        ///< Such as "argument 2 of fir (x)".
  std::string struct_name;  ///< If it is, or points to, one of those.
  /// The number that its element or itself is, or is a built-in vector of.
  std::optional<element_type> number;
};

}  // namespace constmem::python
