#include "cuda/compile/signature.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/demangle.hpp"
#include "tables/type_names.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::size_t numbers_in_a_parameter = 15;

/// The arguments of the first template in `text`.
std::vector<std::string_view> template_arguments(std::string_view text) {
  std::vector<std::string_view> found;
  int depth = 0;
  for (std::size_t start = text.find('<') + 1, at = start; depth >= 0; ++at) {
    const char each = text.at(at);
    depth +=
        static_cast<int>(each == '<' || each == '(') - static_cast<int>(each == '>' || each == ')');
    if (depth > 0 || (depth == 0 && each != ',')) continue;
    if (at > start) found.push_back(text.substr(start, at - start));
    start = at + 2;
  }
  return found;
}

bool is_number(const type_summary& type) {
  return type.kind != type_kind::other && type.kind != type_kind::pointer;
}

/// Why a table does not fit its parameter; empty if it does.
std::string check_table(const parameter& wanted, argument_type& given) {
  const view_kind kind = wanted.view.kind;
  if (kind == view_kind::constant_span || kind == view_kind::constant_ref) {
    if (given.table.places != 0 && !contains(given.table.places, place::constant)) {
      return "a constant_span or constant_ref is always in place::constant";
    }
    given.table.places = bit_of(place::constant);
  }
  if (given.table.rank == 0) {
    const bool is_indirect = kind == view_kind::constant_ref || kind == view_kind::pointer;
    const unsigned bytes = is_indirect ? wanted.element.bytes : wanted.type.bytes;
    return bytes == given.type.bytes ? ""
                                     : fmt::format(
                                           "a record's size is not that of the struct that the "
                                           "kernel reads: {} bytes and {}",
                                           given.type.bytes, bytes);
  }
  if (kind == view_kind::none || kind == view_kind::constant_ref)
    return "a table is received as a span, an mdspan or a const pointer";
  if (!is_same_element(given.type, wanted.element)) {
    return fmt::format("a table's element type is not the one that the kernel reads: it holds {}",
                       type_name(given.type));
  }
  if (kind == view_kind::mdspan && wanted.view.rank != given.table.rank) {
    return fmt::format("a table's rank is not the one that the kernel reads: it is {}",
                       given.table.rank);
  }
  const bool is_row_major =
      kind != view_kind::mdspan || wanted.view.rank == 1 || wanted.name.contains("layout_right");
  return is_row_major ? "" : "a table is received in row-major order";
}

std::string check_value(const parameter& wanted, argument_type& given) {
  // A `CUdeviceptr` is an integer, and a `device_ptr` a struct.
  const bool is_address =
      wanted.type.kind == type_kind::pointer &&
      (given.type.kind == type_kind::unsigned_integer || given.type.kind == type_kind::other);
  const bool fits = (is_number(given.type) && is_number(wanted.type)) ||
                    (given.type.bytes == wanted.type.bytes &&
                     (given.type.kind == wanted.type.kind || is_address));
  if (!fits)
    return fmt::format("an argument's type is not that of the kernel's parameter: it is {}",
                       type_name(given.type));
  given.type = wanted.type;
  return {};
}

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

bool takes_directly(const parameter& wanted, const argument_type& given) {
  const view_kind kind = wanted.view.kind;
  if (given.kind != argument_kind::table || kind == view_kind::constant_span ||
      kind == view_kind::constant_ref)
    return !wanted.is_reference;
  if (given.table.untuned() != bit_of(place::global)) return false;
  if (kind == view_kind::pointer) return !wanted.is_reference;
  if (given.table.rank == 0) return wanted.is_reference;
  return wanted.is_standard_view() && !wanted.is_reference;
}

std::string signature_expression(const std::string& function) {
  return fmt::format(
      "constmem::detail::signature<decltype(constmem::detail::descriptions_of(&{}))>", function);
}

std::string symbols_expression(std::span<const std::string> names) {
  return fmt::format(
      "constmem::detail::signature<constmem::detail::parameter_list<constmem::detail::"
      "describe_symbol<decltype({})>::type>>",
      fmt::join(names, ")>::type, constmem::detail::describe_symbol<decltype("));
}

std::vector<parameter> parse_signature(const std::string& mangled) {
  const std::string readable = demangle(mangled);
  if (readable == mangled) throw build_error{"the kernel's parameters are too long to read"};
  std::vector<parameter> parameters;
  for (const std::string_view each : template_arguments(template_arguments(readable).at(0))) {
    const std::vector<std::string_view> parts = template_arguments(each);
    auto next = parts.end() - numbers_in_a_parameter;
    const auto number = [&] { return std::stoll(std::string{*next++}); };
    const auto size = [&] { return static_cast<unsigned>(number()); };
    parameters.push_back({std::string{parts.front()},
                          number() != 0,
                          {static_cast<type_kind>(number()), size(), size()},
                          {static_cast<type_kind>(number()), size(), 1},
                          number() != 0,
                          {static_cast<view_kind>(number()),
                           static_cast<int>(number()),
                           size(),
                           {number(), number(), number(), number(), number()}}});
  }
  return parameters;
}

std::vector<argument_type> match_arguments(const std::string& function,
                                           std::span<const parameter> parameters,
                                           std::span<const argument_type> given) {
  if (given.size() != parameters.size()) {
    throw build_error{
        fmt::format("the launch needs one argument for each parameter of the kernel: {} takes {}, "
                    "and was given {}",
                    function, parameters.size(), given.size())};
  }
  std::vector<argument_type> received{given.begin(), given.end()};
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::string fault =
        (given[index].has_table() ? check_table : check_value)(parameters[index], received[index]);
    if (fault.empty()) continue;
    throw build_error{fmt::format("argument {} of {} is for a {}, but {}", index + 1, function,
                                  parameters[index].name, fault)};
  }
  return received;
}

void match_symbol(std::string_view name, const parameter& variable, const argument_type& given) {
  const type_summary& own = variable.element;
  const bool is_bytes = own.bytes == 1 && variable.view.rank > 0;
  const bool is_whole_array = given.table.rank == 0 && given.type.kind == type_kind::other &&
                              given.type.bytes == variable.type.bytes && variable.view.rank > 0;
  // An address may be an integer or a `device_ptr`.
  const bool is_address = own.kind == type_kind::pointer && given.type.bytes == own.bytes &&
                          given.type.kind != type_kind::floating;
  if (!is_bytes && !is_whole_array && !is_address && !is_same_element(given.type, own)) {
    throw build_error{fmt::format("the symbol {} is a {}, but its values are {}", name,
                                  variable.name, type_name(given.type))};
  }
  if (given.table.rank > 1 && variable.view.rank > 1 && given.table.rank != variable.view.rank) {
    throw build_error{fmt::format("the symbol {} is a {}, but its table has rank {}", name,
                                  variable.name, given.table.rank)};
  }
}

unsigned long long convert_number(const void* value, const type_summary& from,
                                  const type_summary& to) {
  const auto store = [&](auto number) -> unsigned long long {
    if (to.kind == type_kind::boolean) return number != 0 ? 1 : 0;
    if (to.kind == type_kind::floating) {
      return to.bytes == sizeof(float)
                 ? std::bit_cast<unsigned>(static_cast<float>(number))
                 : std::bit_cast<unsigned long long>(static_cast<double>(number));
    }
    return number < 0 ? static_cast<unsigned long long>(static_cast<long long>(number))
                      : static_cast<unsigned long long>(number);
  };
  if (from.kind == type_kind::floating)
    return store(from.bytes == sizeof(float) ? load<float>(value) : load<double>(value));
  unsigned long long bits = 0;
  std::memcpy(&bits, value, from.bytes);
  if (from.kind != type_kind::signed_integer) return store(bits);
  const unsigned unused = 64 - 8 * from.bytes;
  return store(static_cast<long long>(bits << unused) >> unused);
}

}  // namespace constmem::detail::cuda
