#include "arguments.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace constmem::python {
namespace {

using detail::type_kind;
using detail::view_kind;

std::string describe(nb::handle value) { return nb::inst_name(value).c_str(); }

[[noreturn]] void refuse_type(nb::handle value, const parameter& wanted) {
  PyErr_Clear();
  wanted.refuse("ArgumentTypeError", "it was given a " + describe(value));
}

[[noreturn]] void refuse_range(nb::handle value, const parameter& wanted) {
  PyErr_Clear();
  wanted.refuse("RangeError", fmt::format("{} does not fit", nb::str{value}.c_str()));
}

std::uint64_t float_bits(nb::handle value, unsigned bytes, const parameter& wanted) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr)
    PyErr_ExceptionMatches(PyExc_OverflowError) != 0 ? refuse_range(value, wanted)
                                                     : refuse_type(value, wanted);
  if (bytes == sizeof number) return std::bit_cast<std::uint64_t>(number);
  const auto narrow = static_cast<float>(number);
  if (std::isinf(narrow) && !std::isinf(number)) refuse_range(value, wanted);
  return std::bit_cast<std::uint32_t>(narrow);
}

std::uint64_t number_bits(nb::handle value, const detail::type_summary& type,
                          const parameter& wanted) {
  if (type.kind == type_kind::floating) return float_bits(value, type.bytes, wanted);
  nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer) {
    PyErr_Clear();
    integer = helper("as_integer")(value);
    if (integer.is_none()) refuse_type(value, wanted);
  }
  const unsigned unused = type.kind == type_kind::boolean ? 63 : 64 - 8 * type.bytes;
  if (type.kind == type_kind::signed_integer) {
    const long long number = PyLong_AsLongLong(integer.ptr());
    if ((number == -1 && PyErr_Occurred() != nullptr) || number << unused >> unused != number)
      refuse_range(value, wanted);
    return static_cast<std::uint64_t>(number);
  }
  const unsigned long long number = PyLong_AsUnsignedLongLong(integer.ptr());
  if ((number == ~0ULL && PyErr_Occurred() != nullptr) || number << unused >> unused != number)
    refuse_range(value, wanted);
  return number;
}

bool is_number(const detail::type_summary& type) {
  return type.kind != type_kind::other && type.kind != type_kind::pointer;
}

/// Calls a helper, and names the argument in its errors.
nb::object convert(const char* how, nb::handle value, const parameter& wanted) {
  try {
    return helper(how)(value, wanted.number ? nb::object{nb::str{wanted.number->name().c_str()}}
                                            : nb::object{nb::none()});
  } catch (const nb::python_error& cause) {
    const bool is_range = cause.matches(PyExc_OverflowError);
    if (!is_range && !cause.matches(PyExc_TypeError) && !cause.matches(PyExc_ValueError)) throw;
    wanted.refuse(is_range ? "RangeError" : "ArgumentTypeError", nb::str{cause.value()}.c_str());
  }
}

void check_record(const typed_values& record, const parameter& wanted) {
  const unsigned bytes = wanted.takes_array() ? wanted.element.bytes : wanted.type.bytes;
  const bool is_struct =
      (wanted.takes_array() ? wanted.element : wanted.type).kind == type_kind::other;
  if (is_struct && (bytes == record.element.bytes || bytes == 0)) return;
  wanted.refuse("ArgumentTypeError", fmt::format("it was given a record of {} bytes for {}",
                                                 record.element.bytes, bytes));
}

}  // namespace

void check_count(const std::string& kernel, std::size_t parameters, std::size_t given) {
  if (given == parameters) return;
  raise("ArgumentTypeError",
        fmt::format("{} takes {} arguments, but it was given {}", kernel, parameters, given));
}

void regroup(typed_values& array, const parameter& wanted) {
  detail::shape& shape = array.values.shape;
  const long long row = array.rank > 1 ? shape.extents[array.rank - 1] : 0;
  const auto lanes = static_cast<int>(wanted.lanes_of(array.element, row));
  if (lanes == 0 || shape.size % lanes != 0) wanted.refuse_array(array.element, row);
  shape.size /= lanes;
  if (lanes > 1 && row == lanes) {
    shape.extents[--array.rank] = 0;
  } else if (lanes > 1) {
    shape = {shape.size, {shape.size}};
    array.rank = 1;
  }
}

void argument_list::add(const unwrapped& given, const parameter& wanted,
                        const detail::symbol_part* part) {
  if (const table* held = as<table>(given.value)) {
    if (!held->struct_name.empty() && !wanted.struct_name.empty() &&
        held->struct_name != wanted.struct_name) {
      wanted.refuse("ArgumentTypeError", "it was given a record of " + held->struct_name);
    }
    return add_table(held->snapshot(), given.notes, wanted, part);
  }
  if (wanted.takes_array()) return add_array(given, wanted, part);
  if (!is_number(wanted.type)) return add_struct(given, wanted);
  const std::uint64_t bits = number_bits(given.value, wanted.type, wanted);
  add_value(&bits, given, wanted);
}

void argument_list::add_array(const unwrapped& given, const parameter& wanted,
                              const detail::symbol_part* part) {
  if (part != nullptr && wanted.view.rank == 0 && is_number(wanted.element) &&
      !nb::hasattr(given.value, "__len__")) {
    const std::uint64_t bits = number_bits(given.value, wanted.element, wanted);
    typed_values one =
        copy_of(&bits, *wanted.number);  // NOLINT(bugprone-unchecked-optional-access)
    one.rank = 1;
    return add_table(std::move(one), given.notes, wanted, part);
  }
  if (given.value.is_none() && wanted.type.kind == type_kind::pointer && part == nullptr) {
    const void* null = nullptr;
    return add_value(static_cast<const void*>(&null), given, wanted);
  }
  static const nb::handle ndarray =
      nb::object{nb::module_::import_("numpy").attr("ndarray")}.release();
  if (given.value.type().is(ndarray)) {
    if (std::optional<typed_values> copied = try_copy_of(given.value))
      return add_table(std::move(*copied), given.notes, wanted, part);
  }
  const nb::object converted = convert("as_table", given.value, wanted);
  unwrapped again = given;
  again.value = converted;
  add(again, wanted, part);
}

void argument_list::add_struct(const unwrapped& given, const parameter& wanted) {
  const nb::object converted = convert("as_record", given.value, wanted);
  const table& record = *as<table>(converted);
  const typed_values copied = record.snapshot();
  const bool is_placed = given.notes != nullptr && !given.notes->is_known;
  if (wanted.is_reference || is_placed || copied.values.bytes != record.element.bytes) {
    unwrapped again = given;
    again.value = converted;
    return add(again, wanted);
  }
  check_record(copied, wanted);
  add_value(copied.values.host.data(), given, wanted);
}

void argument_list::add_value(const void* data, const unwrapped& given, const parameter& wanted) {
  if (given.notes != nullptr && !given.notes->is_known)
    wanted.refuse("ArgumentTypeError", "only a table or a record can be placed or tuned");
  add_bytes(data, wanted.type.bytes,
            {detail::argument_kind::value, given.notes != nullptr, wanted.type});
}

void argument_list::add_table(typed_values table, const annotated* notes, const parameter& wanted,
                              const detail::symbol_part* part) {
  detail::argument_type type{detail::argument_kind::table, false, table.element.summary(),
                             notes == nullptr ? detail::table_info{} : notes->info};
  if (table.rank == 0) {
    check_record(table, wanted);
  } else {
    if (!wanted.takes_array()) wanted.refuse("ArgumentTypeError", "it was given an array");
    const bool is_bytes = part != nullptr && wanted.element.bytes == 1;
    if (!is_bytes) regroup(table, wanted);
    if (!is_bytes && wanted.element.bytes > 0)
      type.type = {wanted.element.kind, wanted.element.bytes, type.type.alignment};
    if (wanted.view.kind == view_kind::mdspan && part == nullptr && wanted.view.rank != table.rank)
      wanted.refuse("ArgumentValueError", fmt::format("the array has {} dimensions", table.rank));
  }
  if (wanted.takes_array() && !wanted.is_read_only && part == nullptr) {
    wanted.refuse("ArgumentTypeError",
                  "it was given a table, which is read-only: declare it const, or pass an array "
                  "that is on the device");
  }
  if (notes != nullptr && notes->is_known) type.table.places = detail::bit_of(place::baked);
  type.table.rank = table.rank;
  if (table.values.device != nullptr) type.table.source = detail::origin::cuda;
  constexpr detail::place_set needs_host = detail::set_of<place::parameter, place::baked>;
  if (table.values.device != nullptr && (type.table.places & needs_host) != 0)
    wanted.refuse("ArgumentValueError", "an array on the device cannot be a parameter or baked");
  if (part != nullptr) type = detail::as_bound(type);
  if (part != nullptr && !detail::has_places_of_a_symbol(type.table))
    wanted.refuse("ArgumentValueError",
                  "a symbol is tuned, or in one of constant, global and baked");

  symbol_count_ += part == nullptr ? 0 : 1;
  if (std::max(symbol_count_, table_count_ + 1 - symbol_count_) > detail::max_tables)
    wanted.refuse("ArgumentValueError", "a launch takes 16 tables, and 16 symbols, at most");
  const std::span<const detail::byte_range> members =
      notes == nullptr ? std::span<const detail::byte_range>{} : notes->members;
  for (const detail::byte_range& each : members) {
    if (each.offset + each.bytes > table.values.bytes)
      wanted.refuse("ArgumentValueError", "a known member lies outside the record");
  }
  arguments_.add({type, members.data(), members.size_bytes(), table_count_, part});
  std::construct_at(&tables_[table_count_++], std::move(table.values));
}

void argument_list::add_bytes(const void* data, std::size_t bytes,
                              const detail::argument_type& type) {
  std::byte* copy = nullptr;
  if (data != nullptr) {
    const std::size_t room = detail::round_up(bytes, detail::unit_bytes);
    copy = used_ + room <= small_.size() ? &small_.at(std::exchange(used_, used_ + room))
                                         : large_.emplace_front(bytes).data();
    std::memcpy(copy, data, bytes);
  }
  arguments_.add({type, copy, bytes, table_count_});
}

}  // namespace constmem::python
