#pragma once

// Turns the arguments of a Python call into the description of a launch.

#include <constmem/detail/launch_description.hpp>

#include <array>
#include <forward_list>
#include <memory>
#include <vector>

#include "support/inline_list.hpp"
#include "tables.hpp"

namespace constmem::python {

/// An argument without its `placed`, `known` or `tuned`.
struct unwrapped {
  explicit unwrapped(nb::handle given)
      : notes{as<annotated>(given)}, value{notes == nullptr ? given : nb::handle{notes->value}} {}

  const annotated* notes;
  nb::handle value;
};

/// Raises unless there is an argument for each parameter.
void check_count(const std::string& kernel, std::size_t parameters, std::size_t given);

/// It copies all that it is given, so the launch needs no GIL.
class argument_list {
 public:
  explicit argument_list(std::size_t count) : arguments_{count} {}
  argument_list(const argument_list&) = delete;
  argument_list& operator=(const argument_list&) = delete;
  ~argument_list() { std::destroy_n(tables_, table_count_); }

  /// Anything that is not in a device's memory. With `part`, it is bound to a symbol.
  void add(const unwrapped& given, const parameter& wanted,
           const detail::symbol_part* part = nullptr);
  void add_table(typed_values table, const annotated* notes, const parameter& wanted,
                 const detail::symbol_part* part = nullptr);
  void add_bytes(const void* data, std::size_t bytes, const detail::argument_type& type);

  [[nodiscard]] detail::launch_description describe(detail::launch_mode mode) {
    return {mode, arguments_.data(), arguments_.items().size(), tables_, table_count_};
  }

 private:
  void add_array(const unwrapped& given, const parameter& wanted, const detail::symbol_part* part);
  void add_struct(const unwrapped& given, const parameter& wanted);
  void add_value(const void* data, const unwrapped& given, const parameter& wanted);

  detail::inline_list<detail::argument, 32> arguments_;
  union {  // So that only those in use are constructed.
    detail::table_values tables_[detail::max_tables_and_symbols];
  };
  std::size_t table_count_ = 0;
  std::size_t symbol_count_ = 0;
  alignas(detail::unit_bytes) std::array<std::byte, 512> small_;
  std::size_t used_ = 0;
  std::forward_list<std::vector<std::byte>> large_;
};

/// Gives the array the kernel's own element type, and raises if that would misread it.
void regroup(typed_values& array, const parameter& wanted);

}  // namespace constmem::python
