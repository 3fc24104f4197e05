#include <constmem/error.hpp>
#include <constmem/opencl/detail/declarations.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "opencl/source/signature.hpp"
#include "support/demangle.hpp"

namespace constmem::detail::opencl {
namespace {

constexpr std::string_view accessors = R"(#ifndef CONSTMEM_DATA
#define CONSTMEM_DATA(member) constmem_data(&(member))
#define CONSTMEM_COUNT(member) constmem_count(&(member))
#define CONSTMEM_AT(member, index) (CONSTMEM_DATA(member)[index])
#endif
)";

/// A C++ name that OpenCL C has taken gets an underscore.
std::string identifier(std::string name) {
  std::ranges::replace_if(name, [](unsigned char each) { return std::isalnum(each) == 0; }, '_');
  constexpr std::array reserved{"kernel",     "global",   "local",     "constant",
                                "generic",    "half",     "read_only", "write_only",
                                "read_write", "restrict", "pipe",      "uniform"};
  const bool taken = std::ranges::contains(reserved, name) || builtin_type(name);
  return taken ? name + '_' : name;
}

/// Guarded, so that the texts of several `declare` calls can be joined.
std::string once(const std::string& guard, const std::string& text) {
  return fmt::format("#ifndef CONSTMEM_HAS_{0}\n#define CONSTMEM_HAS_{0}\n{1}#endif\n", guard,
                     text);
}

}  // namespace

std::pair<std::string, bool> declaration_writer::name_struct(const std::type_info& type) {
  const std::string full = demangle_type(type.name());
  const std::size_t scope = full.rfind("::", full.find('<'));
  return name_struct(full.substr(scope == std::string::npos ? 0 : scope + 2), full);
}

std::pair<std::string, bool> declaration_writer::name_struct(const std::string& unqualified,
                                                             const std::string& identity) {
  const std::string name = identifier(unqualified);
  const auto [entry, is_new] = identity_by_name_.try_emplace(name, identity);
  if (entry->second != identity) {
    throw error{fmt::format("{} and {} would both be '{}' in OpenCL C; rename one", identity,
                            entry->second, name)};
  }
  if (is_new) names_ += once("NAME_" + name, fmt::format("typedef struct {0} {0};\n", name));
  return {name, is_new};
}

void declaration_writer::define_struct(const std::string& name, std::size_t bytes,
                                       std::size_t alignment, std::vector<member> members) {
  std::ranges::sort(members, {}, &member::offset);
  std::string fields;
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset > end)
      fields += fmt::format("  uchar constmem_padding_{}[{}];\n", end, offset - end);
  };
  for (const member& each : members) {
    pad_to(each.offset);
    fields +=
        fmt::format("  {} {}{};\n", each.type.base, identifier(each.name), each.type.dimensions);
    end = each.offset + each.bytes;
  }
  pad_to(bytes);
  // With every gap spelled out, an equal size means equal offsets.
  definitions_ += once(
      name, fmt::format("struct __attribute__((aligned({1}))) {0} {{\n{2}}};\n"
                        "typedef char {0}_has_the_hosts_layout[sizeof({0}) == {3} ? 1 : -1];\n",
                        name, alignment, fields, bytes));
}

std::string declaration_writer::vector_of(const type_name& element) {
  const std::string element_name = identifier("constmem_" + element.base + element.dimensions);
  const std::string name = element_name + "_vector";
  definitions_ += once(element_name, fmt::format("typedef {} {}{};\n", element.base, element_name,
                                                 element.dimensions));
  define_array(name, element_name, "(int)array->size");
  return name;
}

std::string declaration_writer::string() {
  define_array("constmem_string", "char", "max((int)array->size - 1, 0)");
  return "constmem_string";
}

std::string declaration_writer::text() const {
  return std::string{accessors} + names_ + definitions_;
}

// OpenCL C 1.2 has no pointer to any space, so each accessor is written for all three.
void declaration_writer::define_array(const std::string& name, const std::string& element,
                                      const char* count) {
  std::string text = fmt::format(
      "typedef struct __attribute__((aligned(16))) {{ long distance; uint size; uint unused; }} "
      "{};\n",
      name);
  for (const char* space : {"global", "constant", "local"}) {
    text += fmt::format(
        "static inline __attribute__((overloadable, unused)) {0} const {1}* constmem_data({0} "
        "const {2}* array) "
        "{{ return ({0} const {1}*)(array + array->distance); }}\n"
        "static inline __attribute__((overloadable, unused)) int constmem_count({0} const {2}* "
        "array) {{ return {3}; }}\n",
        space, element, name, count);
  }
  definitions_ += once(name, text);
}

}  // namespace constmem::detail::opencl
