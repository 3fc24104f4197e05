#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem {

/// What `bind` returns: a symbol, and the values that its table had then.
struct bound_symbol {
  const void* symbol = nullptr;
  std::size_t symbol_bytes = 0;
  detail::table_values values;
};

namespace detail {

/// The extents of a table that is bound to the array `Symbol`, but for the first, must be the
/// array's.
template <class Symbol, std::size_t... Axis>
void check_rows(const shape& table, std::index_sequence<Axis...> /*inner axes*/) {
  const long long wanted[] = {-1, static_cast<long long>(std::extent_v<Symbol, Axis + 1>)...};
  check_static_extents(table, wanted, 1 + sizeof...(Axis), "the bound array's");
}

}  // namespace detail

/// As an argument of `launch`: fills the start of the user's own `__constant__` variable for that
/// launch, and is not passed on. From then on, only `bind` may write the variable.
template <class Symbol, class Table, detail::if_table<Table> = 0>
[[nodiscard]] bound_symbol bind(Symbol& symbol, Table&& table) {
  constexpr detail::table_info info = detail::info_of<Table>;
  static_assert(std::is_same_v<std::remove_cv_t<std::remove_all_extents_t<Symbol>>,
                               detail::element_of<Table>>,
                "constmem: bind needs a __constant__ variable, or array, of the table's own type");
  static_assert(!std::is_const_v<Symbol>,
                "constmem: the compiler may fold a const symbol's first values; remove the const");
  static_assert(!info.is_tuned && !info.knows_extents && !info.knows_members,
                "constmem: a bound symbol is read as it is; pass the table as an argument to "
                "compile it in");
  detail::table_values values = table.snapshot();
  // With a flat table or a flat array, the user has said how the rows lie.
  if constexpr (info.rank > 1 && std::rank_v<Symbol> > 1) {
    static_assert(info.rank == std::rank_v<Symbol>,
                  "constmem: a table is bound to an array of its own rank, or to a flat one");
    detail::check_rows<Symbol>(values.shape, std::make_index_sequence<info.rank - 1>{});
  }
  return {&symbol, sizeof(Symbol), std::move(values)};
}

}  // namespace constmem
