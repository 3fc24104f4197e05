#pragma once

// One launch with its types removed. nvcc's kernels, run-time source, OpenCL and Python all fill in
// this description, and the library works from it alone.

#include <constmem/detail/table_values.hpp>
#include <constmem/detail/type_summary.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace constmem::detail {

enum class argument_kind : unsigned char {
  value,
  table,         ///< Or a record.
  function,      ///< The functor that an entry calls. It follows the kernel's own arguments.
  symbol,        ///< From `bind`. These come last.
  local_memory,  ///< OpenCL only, as is the next.
  svm_pointer,
};

template <class T>
inline constexpr type_summary summary_of{kind_of<T>::value, sizeof(T), alignof(T)};

/// What is the same at every launch from one place in the user's code.
struct argument_type {
  argument_kind kind = argument_kind::value;
  bool is_known = false;  ///< Of a value: it is compiled in.
  type_summary type{};    ///< Of a value, or of a table's element.
  table_info table{};

  [[nodiscard]] constexpr bool has_table() const {
    return kind == argument_kind::table || kind == argument_kind::symbol;
  }
  /// Whether every launch needs code that is built for it.
  [[nodiscard]] constexpr bool has_known_part() const {
    return is_known || table.knows_extents || table.knows_members;
  }
};

constexpr argument_type as_bound(argument_type table) {
  table.kind = argument_kind::symbol;
  table.table.is_bound = true;
  return table;
}

constexpr bool has_places_of_a_symbol(const table_info& table) {
  return (table.places & set_of<place::parameter, place::shared>) == 0 &&
         (table.is_tuned || !has_choice(table.places));
}

/// Where `bind` puts a table.
struct symbol_part {
  const void* variable = nullptr;  ///< Its host address, unless it has a name.
  std::string_view name = {};
  std::size_t variable_bytes = 0;
  std::size_t offset = 0;
  bool is_typed = false;  ///< Of a named one: its type must be the table's.
};

struct argument {
  argument_type type;
  /// A value's bytes. For a table, the `byte_range`s of its known members.
  const void* data = nullptr;
  std::size_t bytes = 0;
  std::size_t table = 0;  ///< Its index among the launch's tables.
  const symbol_part* part = nullptr;
};

enum class launch_mode : unsigned char {
  launch,
  prepare,  ///< Build and load, and launch nothing.
  tune,     ///< Launch until the choice is made.
};

struct launch_description {
  launch_mode mode;
  const argument* arguments;
  std::size_t argument_count;
  const table_values* tables;
  std::size_t table_count;
};

/// What `known(value)` returns.
template <class T>
struct known_value {
  T value;
};

template <class T>
inline constexpr bool is_known_value = false;
template <class T>
inline constexpr bool is_known_value<known_value<T>> = true;

template <class T>
const T& value_of(const T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it lasts for the launch.
}
template <class T>
const T& value_of(const known_value<T>& known) {
  return known.value;
}

template <class Argument>
using value_type_of = std::remove_const_t<
    std::remove_reference_t<decltype(detail::value_of(std::declval<const Argument&>()))>>;

template <class Argument>
constexpr argument_type type_of() {
  if constexpr (is_table<Argument>) {
    return {argument_kind::table, false, summary_of<element_of<Argument>>, info_of<Argument>};
  } else {
    return {argument_kind::value, is_known_value<Argument>, summary_of<value_type_of<Argument>>};
  }
}

/// Collects a launch's arguments, one by one. Those that are not tables must outlive it.
template <std::size_t Arguments, std::size_t Tables>
class argument_list {
 public:
  void add(const argument_type& type, const void* data, std::size_t bytes,
           const symbol_part* part = nullptr) {
    arguments_[argument_count_++] = {type, data, bytes, table_count_, part};
  }

  template <class Table>
  void add_table(const argument_type& type, const Table& table) {
    if constexpr (info_of<Table>.knows_members) {
      add(type, &table.members(), sizeof table.members());
    } else {
      add(type, nullptr, 0);
    }
    add_values(table.snapshot());
  }

  void add_values(table_values values) { tables_[table_count_++] = std::move(values); }

  [[nodiscard]] launch_description describe(launch_mode mode) const {
    return {mode, arguments_, argument_count_, tables_, table_count_};
  }

 private:
  argument arguments_[Arguments == 0 ? 1 : Arguments];
  table_values tables_[Tables == 0 ? 1 : Tables];
  std::size_t argument_count_ = 0;
  std::size_t table_count_ = 0;
};

template <class... Arguments>
constexpr std::size_t count_tables() {
  constexpr std::size_t count = (std::size_t{0} + ... + std::size_t{is_table<Arguments>});
  static_assert(count <= max_tables,
                "constmem: a launch takes 16 tables at most; group them in a record");
  return count;
}

}  // namespace constmem::detail
