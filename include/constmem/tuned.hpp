#pragma once

#include <constmem/detail/annotated_table.hpp>
#include <constmem/detail/value_table.hpp>

#include <utility>

namespace constmem {
namespace detail {

struct tuned_note {
  static constexpr table_info apply(table_info info) {
    info.is_tuned = true;
    return info;
  }
};

}  // namespace detail

/// Lets the library choose the table's place, and compile in whatever of the launch stays the same.
/// It starts as a plain launch, and compiles in the background. The last bits of a floating-point
/// result may differ from one launch to the next. A plain struct is taken as a record.
template <class Table>
[[nodiscard]] auto tuned(Table&& table) {
  using held = detail::as_table<Table>;
  return detail::annotated_table<held, detail::tuned_note>{held(std::forward<Table>(table)), {}};
}

}  // namespace constmem
