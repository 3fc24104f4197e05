#pragma once

#include <constmem/detail/table_values.hpp>

namespace constmem::detail {

/// What `placed`, `known_extents`, `known` and `tuned` return: a table whose `info` has been
/// changed by `Note::apply`. It refers to a named table and owns a temporary one.
template <class Table, class Note>
struct annotated_table {
  using element_type = element_of<Table>;
  static constexpr table_info info = Note::apply(info_of<Table>);

  [[nodiscard]] table_values snapshot() const { return table.snapshot(); }

  /// An array of `byte_range`. Only for a record with known members.
  [[nodiscard]] const auto& members() const {
    if constexpr (info_of<Table>.knows_members) {
      return table.members();
    } else {
      return note.members;
    }
  }

  Table table;
  Note note;
};

}  // namespace constmem::detail
