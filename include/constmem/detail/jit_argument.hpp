#pragma once

// The host cannot see the parameters of run-time source. So it describes its arguments, and
// jit_entry.cuh checks them when the source is compiled.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/detail/type_summary.hpp>

#include <type_traits>

namespace constmem::detail {

struct jit_argument {
  type_summary type{};  ///< Of a table's element, or of an ordinary value.
  int rank = -1;        ///< -1 for an ordinary value.
  place_set places = 0;

  bool operator==(const jit_argument&) const = default;
};

template <class Argument>
constexpr jit_argument describe() {
  static_assert(!is_bound<Argument>, "constmem: run-time source has no symbol that bind can name");
  if constexpr (table_like<Argument>) {
    return {summary_of<element_of<Argument>>, info_of<Argument>.rank,
            cuda_places(info_of<Argument>)};
  } else {
    static_assert(std::is_trivially_copyable_v<Argument> && !std::is_array_v<Argument>,
                  "constmem: an ordinary argument is copied as bytes; make this one a table");
    return {summary_of<Argument>};
  }
}

template <class List, class Argument>
void add_as_is(List& list, const Argument& argument) {
  if constexpr (table_like<Argument>) {
    list.add_table(argument.snapshot());
  } else {
    list.add_value(&argument);
  }
}

}  // namespace constmem::detail
