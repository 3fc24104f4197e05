#pragma once

#include <constmem/detail/table_values.hpp>
#include <constmem/place.hpp>

#include <type_traits>
#include <utility>

namespace constmem {

/// What `placed` returns. It refers to a named table and owns a temporary one.
template <detail::place_set Places, class Table>
struct placed_table {
  using table_type = std::remove_cvref_t<Table>;
  using element_type = typename table_type::element_type;
  static constexpr detail::table_info info = table_type::info.with_places(Places);

  [[nodiscard]] detail::table_values snapshot() const { return table.snapshot(); }

  Table table;
};

/// Fixes `table` to one place, or names the places to choose among.
template <place... Places, detail::table_like Table>
  requires(sizeof...(Places) > 0)
[[nodiscard]] placed_table<detail::set_of<Places...>, Table> placed(Table&& table) {
  constexpr detail::place_set needs_host = detail::set_of<place::parameter, place::baked>;
  static_assert(detail::info_of<Table>.source == detail::origin::host ||
                    (detail::set_of<Places...> & needs_host) == 0,
                "constmem: from_device values never reach the host, so they cannot be parameters "
                "or baked; use constant, shared or global");
  return {std::forward<Table>(table)};
}

}  // namespace constmem
