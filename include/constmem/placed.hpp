#pragma once

#include <constmem/detail/annotated_table.hpp>
#include <constmem/place.hpp>

#include <utility>

namespace constmem {
namespace detail {

template <place_set Places>
struct places_note {
  static constexpr table_info apply(table_info info) {
    info.places = Places;
    return info;
  }
};

}  // namespace detail

/// Fixes `table` to one place, or names the places to time and choose among. The result refers to a
/// named table and owns a temporary one.
template <place First, place... Others, class Table, detail::if_table<Table> = 0>
[[nodiscard]] auto placed(Table&& table) {
  constexpr detail::place_set places = detail::set_of<First, Others...>;
  static_assert(detail::info_of<Table>.source == detail::origin::host ||
                    (places & detail::set_of<place::parameter, place::baked>) == 0,
                "constmem: from_device values never reach the host, so they cannot be parameters "
                "or baked; use constant, shared or global");
  return detail::annotated_table<Table, detail::places_note<places>>{std::forward<Table>(table),
                                                                     {}};
}

}  // namespace constmem
