#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <type_traits>

namespace constmem {

/// What `bind` returns: a symbol, and the values that its table had then.
struct bound_symbol {
  const void* symbol = nullptr;
  std::size_t symbol_bytes = 0;
  detail::table_values values;
};

/// As an argument of `launch`: fills the start of the user's own `__constant__` variable for that
/// launch, and is not passed on. From then on, only `bind` may write the variable.
template <class Symbol, detail::table_like Table>
[[nodiscard]] bound_symbol bind(Symbol& symbol, Table&& table) {
  using element = detail::element_of<Table>;
  static_assert(std::is_same_v<std::remove_cv_t<std::remove_all_extents_t<Symbol>>, element>,
                "constmem: bind needs a __constant__ variable, or array, of the table's own type");
  static_assert(!std::is_const_v<Symbol>,
                "constmem: the compiler may fold a const symbol's first values; remove the const");
  return {&symbol, sizeof(Symbol), table.snapshot()};
}

}  // namespace constmem
