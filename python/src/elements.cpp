#include "elements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <regex>

namespace constmem::python {
namespace {

using detail::type_kind;

std::optional<element_type> number_of(const detail::type_summary& type, const std::string& name) {
  constexpr std::array kinds{'V', 'b', 'i', 'u', 'f', 'u'};  // In the order of `type_kind`.
  if (type.kind != type_kind::other)
    return element_type{kinds.at(static_cast<std::size_t>(type.kind)), type.bytes};
  static const std::regex known{
      R"(\b(?:(u?)(char|short|int|long|longlong|float|double)(?:[1-48]|16)(?:_\d+a)?|)"
      R"((?:__)?(half)\d?|(?:__nv_)?(bfloat16)2?|(complex)(?:<.*>)?)(?: const)?(?:[*,]|$| ))"};
  std::smatch found;
  if (!std::regex_search(name, found, known)) return std::nullopt;
  if (found[3].matched) return element_type{'f', 2};
  if (found[4].matched) return element_type{'B', 2};
  if (found[5].matched) return element_type{'c', type.bytes};
  const std::string lane = found[2];
  const char kind = lane == "float" || lane == "double" ? 'f' : found[1] == "u" ? 'u' : 'i';
  if (lane == "char" || lane == "short") return element_type{kind, lane == "char" ? 1U : 2U};
  return element_type{kind, lane == "int" || lane == "float" ? 4U : 8U};
}

}  // namespace

element_type element_type::of(nb::handle dtype) {
  return {*nb::borrow<nb::str>(dtype.attr("kind")).c_str(),
          nb::cast<unsigned>(dtype.attr("itemsize"))};
}

detail::type_summary element_type::summary() const {
  const unsigned alignment = std::clamp(bytes & (~bytes + 1), 1U, detail::max_alignment);
  if (kind == 'b') return {type_kind::boolean, bytes, alignment};
  if (kind == 'i') return {type_kind::signed_integer, bytes, alignment};
  if (kind == 'u') return {type_kind::unsigned_integer, bytes, alignment};
  return {kind == 'f' && (bytes == 4 || bytes == 8) ? type_kind::floating : type_kind::other, bytes,
          alignment};
}

std::string element_type::name() const {
  constexpr std::string_view kinds = "iufcB";
  constexpr std::array names{"int", "uint", "float", "complex", "bfloat"};
  const std::size_t index = kinds.find(kind);
  if (index != std::string_view::npos) return fmt::format("{}{}", names.at(index), 8 * bytes);
  return kind == 'b' ? "bool" : fmt::format("structs of {} bytes", bytes);
}

parameter::parameter(const detail::parameter& described, std::string called,
                     const std::vector<std::string>& structs)
    : detail::parameter{described},
      label{std::move(called)},
      number{number_of(takes_array() ? element : type, name)} {
  const std::string bare = name.substr(0, name.find_first_of(" *"));
  if (std::ranges::contains(structs, bare)) struct_name = bare;
}

unsigned parameter::lanes_of(const element_type& given, long long row) const {
  if (element.bytes == 0) return 1;
  if (given.bytes == 0 || element.bytes % given.bytes != 0) return 0;
  const unsigned lanes = element.bytes / given.bytes;
  // Rows of three are not OpenCL's `float3`, which has a fourth lane.
  if (number == given) return row % lanes == 0 ? lanes : 0;
  if (element.kind == type_kind::pointer) return given.kind == 'i' && lanes == 1 ? 1 : 0;
  if (element.kind != type_kind::other) {
    // C has `bool` and bytes as each other, and leaves the sign of `char` open.
    const bool is_signed = name.contains("signed char");
    const bool is_byte = given.kind == 'b' || given.kind == 'u';
    return element.bytes == 1 && is_byte &&
                   (element.kind != type_kind::signed_integer || !is_signed)
               ? 1
               : 0;
  }
  if (given.kind == 'V') return lanes == 1 ? 1 : 0;
  if (number) {
    const element_type part{'f', given.bytes / 2};
    const bool is_pair = given.kind == 'c' && number == part;
    const bool is_in_parts = number->kind == 'c' && given.kind == 'f' && lanes == 2 && row == 2;
    return is_pair || is_in_parts ? lanes : 0;
  }
  // A struct of the user's may come as a row of numbers, or as bytes.
  const bool is_opaque = given.kind == 'c' && lanes == 1;
  return row == lanes || is_opaque || given == element_type{'u', 1} ? lanes : 0;
}

void parameter::refuse_array(const element_type& given, long long row) const {
  refuse("ArgumentTypeError", fmt::format("it was given an array of {}{}", given.name(),
                                          row == 0 ? "" : fmt::format(" in rows of {}", row)));
}

void parameter::refuse(const char* kind, const std::string& reason) const {
  raise(kind, fmt::format("{} is a {}, but {}", label, name, reason));
}

}  // namespace constmem::python
