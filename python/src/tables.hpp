#pragma once

// What Python's `Table`, `Record`, `placed`, `known` and `tuned` hold.

#include <constmem/detail/table_state.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "elements.hpp"

namespace constmem::python {

/// Values, with what their type would say about them in C++.
struct typed_values {
  detail::table_values values;
  element_type element;
  int rank = 1;  ///< 0 for a record.
};

/// A copy of an array that is contiguous and in the machine's byte order.
typed_values copy_of(nb::handle array);
/// The same if it is such an array, of numbers. It does not raise otherwise.
std::optional<typed_values> try_copy_of(nb::handle array);
/// A record with these bytes.
typed_values copy_of(const void* bytes, element_type element);

/// An array of more dimensions than a table has is flat to a kernel.
template <class Extent>
typed_values layout_of(const element_type& element, const Extent* extents, int rank) {
  std::size_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= static_cast<std::size_t>(extents[axis]);
  typed_values result{detail::array_layout(count, element.bytes, element.summary().alignment),
                      element, rank < 1 || rank > detail::max_rank ? 1 : rank};
  if (result.rank == 1) return result;
  long long wide[detail::max_rank];
  std::copy_n(extents, rank, wide);
  detail::reshape(result.values, wide, rank);
  return result;
}

/// The base of `Table` and `Record`. The GIL guards all but `state`.
struct table {
  [[nodiscard]] typed_values snapshot() const { return {state.load(), element, rank}; }

  detail::table_state state;
  element_type element;
  int rank = 1;
  std::string struct_name;  ///< Of a dataclass.
};

/// An argument, and what the user has allowed of it.
struct annotated {
  nb::object value;
  detail::table_info info{};
  bool is_known = false;
  std::vector<detail::byte_range> members = {};
};

/// Null unless the object is of that class.
template <class T>
T* as(nb::handle object) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  // Most arguments are asked whether they are annotated, and that class has no subclasses.
  const bool is_one = std::is_same_v<T, annotated> ? Py_TYPE(object.ptr()) == type
                                                   : PyObject_TypeCheck(object.ptr(), type) != 0;
  return is_one && nb::inst_ready(object) ? nb::inst_ptr<T>(object) : nullptr;
}

}  // namespace constmem::python
