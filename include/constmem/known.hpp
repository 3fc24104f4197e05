#pragma once

// Arguments that are compiled into the kernel. The first launch with new ones compiles it, and the
// result is cached.

#include <constmem/detail/launch_description.hpp>
#include <constmem/detail/value_table.hpp>
#include <constmem/placed.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem {
namespace detail {

struct extents_note {
  static constexpr table_info apply(table_info info) {
    info.knows_extents = true;
    return info;
  }
};

template <std::size_t Count>
struct members_note {
  static constexpr table_info apply(table_info info) {
    info.knows_members = true;
    return info;
  }

  byte_range members[Count];
};

template <class S, class Member, class Owner>
byte_range range_of_member(const S& value, Member Owner::* member) {
  static_assert(
      std::is_trivially_copyable_v<Member>,
      "constmem: a known member holds no vector; known_extents compiles in their lengths");
  const auto offset =
      reinterpret_cast<const char*>(&(value.*member)) - reinterpret_cast<const char*>(&value);
  return {static_cast<std::size_t>(offset), sizeof(Member)};
}

}  // namespace detail

/// Compiles in a value, for a parameter that keeps its type. Of a table or a record, it bakes all.
template <class T>
[[nodiscard]] auto known(T&& value) {
  if constexpr (detail::is_table<T>) {
    return placed<place::baked>(std::forward<T>(value));
  } else {
    using plain = detail::plain_type<T>;
    static_assert(std::is_trivially_copyable_v<plain> && !std::is_array_v<plain>,
                  "constmem: known takes a trivially copyable value, a table or a record");
    detail::known_value<plain> result{value};
    detail::clear_padding(&result);
    return result;
  }
}

/// Compiles in these members of a record or a plain struct, as in `known<&config::mode>(settings)`.
template <auto First, auto... Others, class Record>
[[nodiscard]] auto known(Record&& record) {
  using held = detail::as_table<Record>;
  static_assert(detail::info_of<held>.rank == 0 && !detail::info_of<held>.knows_members,
                "constmem: known<&S::member...> takes a record, and names all its members at once");
  detail::annotated_table<held, detail::members_note<1 + sizeof...(Others)>> result{
      held(std::forward<Record>(record)), {}};
  const detail::table_values values = result.snapshot();
  const auto& value = *reinterpret_cast<const detail::element_of<held>*>(values.host.data());
  result.note = {
      {detail::range_of_member(value, First), detail::range_of_member(value, Others)...}};
  return result;
}

/// Compiles in a table's size and extents, or the lengths of a record's vectors. New values cost no
/// compile.
template <class Table, detail::if_table<Table> = 0>
[[nodiscard]] auto known_extents(Table&& table) {
  return detail::annotated_table<Table, detail::extents_note>{std::forward<Table>(table), {}};
}

}  // namespace constmem
