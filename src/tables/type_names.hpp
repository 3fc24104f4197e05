#pragma once

#include <constmem/detail/launch_description.hpp>

#include <fmt/core.h>

#include <array>
#include <string>
#include <tuple>

namespace constmem::detail {

constexpr bool operator==(const type_summary& left, const type_summary& right) {
  return left.kind == right.kind && left.bytes == right.bytes && left.alignment == right.alignment;
}

constexpr bool operator==(const argument_type& left, const argument_type& right) {
  const auto parts = [](const argument_type& type) {
    const table_info& table = type.table;
    return std::tuple{type.kind,    type.is_known,       table.rank,          table.source,
                      table.places, table.knows_extents, table.knows_members, table.is_tuned};
  };
  return left.type == right.type && parts(left) == parts(right);
}

/// Whether memory that holds `stored` may be read as `read`. Of a struct, only the size is known.
constexpr bool is_same_element(const type_summary& stored, const type_summary& read) {
  const auto kind = [](const type_summary& type) {
    return type.kind == type_kind::boolean ? type_kind::unsigned_integer : type.kind;
  };
  return stored.bytes == read.bytes && kind(stored) == kind(read);
}

/// Such as "float32", for messages.
inline std::string type_name(const type_summary& type) {
  constexpr std::array kinds{"", "bool", "int", "uint", "float"};
  if (type.kind == type_kind::pointer) return "a pointer";
  if (type.kind == type_kind::other) return fmt::format("a struct of {} bytes", type.bytes);
  if (type.kind == type_kind::boolean) return "bool";
  return fmt::format("{}{}", kinds.at(static_cast<std::size_t>(type.kind)), 8 * type.bytes);
}

}  // namespace constmem::detail
