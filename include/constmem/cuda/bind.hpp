#pragma once

#include <constmem/detail/launch_description.hpp>
#include <constmem/detail/value_table.hpp>
#include <constmem/device_ptr.hpp>
#include <constmem/placed.hpp>

#include <cstddef>
#include <iterator>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

/// Marks a `__constant__` variable that `bind` may compile in.
#define CONSTMEM_CONSTANT __constant__

namespace constmem {
namespace detail {

/// What `bind` returns: where the values go, and what they were then.
template <class Table>
struct bound_symbol {
  static constexpr argument_type type = as_bound(type_of<Table>());
  static_assert(
      has_places_of_a_symbol(type.table),
      "constmem: a bound symbol is tuned, or placed in one of constant, global and baked");

  bound_symbol(const symbol_part& where, const Table& table)
      : part{where}, values{table.snapshot()} {
    if constexpr (type.table.knows_members)
      members.assign(std::begin(table.members()), std::end(table.members()));
  }

  template <class List>
  void add_to(List& list) const {
    list.add(type, members.data(), members.size() * sizeof(byte_range), &part);
    list.add_values(values);
  }

  symbol_part part;
  table_values values;
  std::vector<byte_range> members;
};

template <class Argument>
inline constexpr bool is_bound_symbol = false;
template <class Table>
inline constexpr bool is_bound_symbol<bound_symbol<Table>> = true;
template <class Argument>
inline constexpr bool is_bound = is_bound_symbol<plain_type<Argument>>;

template <class Values>
auto bind_part(const symbol_part& part, const Values& values) {
  if constexpr (is_table<Values>) {
    return bound_symbol<Values>{part, values};
  } else if constexpr (is_known_value<Values>) {
    return bind_part(part, placed<place::baked>(value_table{values.value}));
  } else {
    return bind_part(part, value_table<Values>{values});
  }
}

template <class Values>
using bound_element = typename std::conditional_t<is_table<Values>, Values,
                                                  value_table<value_type_of<Values>>>::element_type;

/// Whether a kernel that reads `Symbol` reads what a table of `Element` holds.
template <class Symbol, class Element, class Own = std::remove_all_extents_t<Symbol>>
inline constexpr bool is_symbol_for =
    std::is_same_v<Element, Own> || std::is_same_v<Element, Symbol> ||
    std::is_same_v<Element, device_ptr<std::remove_pointer_t<Own>>> ||
    (sizeof(Own) == 1 && std::is_array_v<Symbol>);

/// The extents of a table that is bound to the array `Symbol`, but for the first, must be the
/// array's.
template <class Symbol, std::size_t... Axis>
void check_rows(const shape& table, std::index_sequence<Axis...> /*inner axes*/) {
  const long long wanted[] = {-1, static_cast<long long>(std::extent_v<Symbol, Axis + 1>)...};
  check_static_extents(table, wanted, 1 + sizeof...(Axis), "the bound array's");
}

template <class Symbol>
symbol_part part_of(Symbol& symbol, std::size_t offset) {
  static_assert(!std::is_const_v<Symbol>,
                "constmem: the compiler may fold a const symbol's first values; remove the const");
  return {&symbol, {}, sizeof(Symbol), offset};
}

/// Text is a name, but for an array of `char` that can be written.
template <class Symbol>
using unless_name = std::enable_if_t<!std::is_convertible_v<Symbol&, std::string_view> ||
                                         std::is_same_v<std::remove_extent_t<Symbol>, char>,
                                     int>;

}  // namespace detail

/// As an argument of `launch`: fills the start of the user's own `__constant__` variable for that
/// launch, and is not passed on. From then on, only `bind` may write the variable. `values` is a
/// table, a record or a plain value, and may be placed, known or tuned.
template <class Symbol, class Values, detail::unless_name<Symbol> = 0>
[[nodiscard]] auto bind(Symbol& symbol, const Values& values) {
  static_assert(detail::is_symbol_for<std::remove_cv_t<Symbol>, detail::bound_element<Values>>,
                "constmem: bind needs a __constant__ variable, or array, of the table's own type, "
                "or an array of bytes; with an offset it takes any");
  auto bound = detail::bind_part(detail::part_of(symbol, 0), values);
  constexpr int rank = decltype(bound)::type.table.rank;
  // With a flat table or a flat array, the user has said how the rows lie.
  if constexpr (rank > 1 && std::rank_v<Symbol> > 1) {
    static_assert(rank == std::rank_v<Symbol>,
                  "constmem: a table is bound to an array of its own rank, or to a flat one");
    detail::check_rows<Symbol>(bound.values.shape, std::make_index_sequence<rank - 1>{});
  }
  return bound;
}

/// The same for the part that starts `offset` bytes into the variable, whatever its type. A launch
/// binds every part that it reads.
template <class Symbol, class Values, detail::unless_name<Symbol> = 0>
[[nodiscard]] auto bind(Symbol& symbol, const Values& values, std::size_t offset) {
  return detail::bind_part(detail::part_of(symbol, offset), values);
}

/// For a `jit::program`: its variable of this C++ name. The text must last until the launch.
template <class Values>
[[nodiscard]] auto bind(std::string_view name, const Values& values) {
  return detail::bind_part({nullptr, name, 0, 0, true}, values);
}

template <class Values>
[[nodiscard]] auto bind(std::string_view name, const Values& values, std::size_t offset) {
  return detail::bind_part({nullptr, name, 0, offset}, values);
}

}  // namespace constmem
