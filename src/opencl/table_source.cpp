#include "opencl/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "cache/source_digest.hpp"
#include "opencl/tokens.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail::opencl {
namespace {

// A shape is an int8: the size, the extents, and last the length in units.
constexpr std::string_view macros = R"(
#define CONSTMEM_TABLE(T, name) CONSTMEM_TABLE_##name(T, name)
#define CONSTMEM_OPEN(T, name) CONSTMEM_OPEN_##name(T, name)
#define CONSTMEM_SPACE(name) CONSTMEM_SPACE_##name
#define CONSTMEM_UNROLL(name) CONSTMEM_UNROLL_##name
#define CONSTMEM_SIZE(name) (CONSTMEM_SHAPE_##name.s0)
#define CONSTMEM_EXTENT(name, axis) ((axis) == 0 ? CONSTMEM_SHAPE_##name.s1 : \
    (axis) == 1 ? CONSTMEM_SHAPE_##name.s2 : (axis) == 2 ? CONSTMEM_SHAPE_##name.s3 : \
    (axis) == 3 ? CONSTMEM_SHAPE_##name.s4 : CONSTMEM_SHAPE_##name.s5)
#define CONSTMEM_AS_BUFFER(T, name) \
    CONSTMEM_SPACE_##name const T* restrict name, const int8 constmem_shape_##name
#define CONSTMEM_AS_STAGED(T, name) global const uint4* restrict constmem_from_##name, \
    const int8 constmem_shape_##name, local ulong16* constmem_to_##name
#define CONSTMEM_AS_BAKED(T, name) global const void* constmem_unused_##name, const int8 constmem_shape_##name
#define CONSTMEM_NOTHING(T, name)
#define CONSTMEM_STAGE(T, name) \
    for (int constmem_i = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)); \
         constmem_i < constmem_shape_##name.s7; \
         constmem_i += get_local_size(0) * get_local_size(1) * get_local_size(2)) \
      ((local uint4*)constmem_to_##name)[constmem_i] = constmem_from_##name[constmem_i]; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    local const T* restrict name = (local const T*)constmem_to_##name;
#define CONSTMEM_UNBAKE(T, name) constant const T* name = (constant const T*)constmem_baked_##name;
)";

std::string define_table(const std::string& name, place where, const table_values* baked) {
  const char* space = where == place::global   ? "global"
                      : where == place::shared ? "local"
                                               : "constant";
  const char* parameters = baked != nullptr         ? "AS_BAKED"
                           : where == place::shared ? "AS_STAGED"
                                                    : "AS_BUFFER";
  const char* opening = baked != nullptr ? "UNBAKE" : where == place::shared ? "STAGE" : "NOTHING";
  std::string text = fmt::format(
      "#define CONSTMEM_SPACE_{0} {1}\n#define CONSTMEM_TABLE_{0} CONSTMEM_{2}\n"
      "#define CONSTMEM_OPEN_{0} CONSTMEM_{3}\n",
      name, space, parameters, opening);
  if (baked == nullptr)
    return text +
           fmt::format(
               "#define CONSTMEM_SHAPE_{0} constmem_shape_{0}\n#define CONSTMEM_UNROLL_{0}\n",
               name);
  return text + fmt::format(
                    "#define CONSTMEM_UNROLL_{0} _Pragma(\"unroll\")\n"
                    "#define CONSTMEM_SHAPE_{0} ((int8)({1}, {2}, 0, 0))\n"
                    "constant uint constmem_baked_{0}[] __attribute__((aligned({3}))) = {{{4}}};\n",
                    name, baked->shape.size, fmt::join(baked->shape.extents, ", "),
                    baked->alignment, baked_words(*baked));
}

/// The position of the `)` that closes the `(` at `open`, or the end.
std::size_t closing(std::span<const token> tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    if (tokens[at].text == "(") ++depth;
    if (tokens[at].text == ")" && --depth == 0) return at;
  }
  return tokens.size();
}

/// Each `CONSTMEM_TABLE(type, name)` in a parameter list.
std::vector<table_source::table_parameter> tables_in(std::span<const token> list) {
  std::vector<table_source::table_parameter> tables;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at].text != "CONSTMEM_TABLE") continue;
    const std::size_t end = closing(list, at + 1);
    if (end == list.size() || end < at + 5) continue;  // The compiler will say what is wrong.
    table_source::table_parameter& table = tables.emplace_back();
    for (std::size_t word = at + 2; word < end - 2; ++word) {
      table.type.append(table.type.empty() ? "" : " ").append(list[word].text);
    }
    table.name = list[end - 1].text;
  }
  return tables;
}

}  // namespace

table_source::table_source(std::string_view as_saved, std::string_view declarations)
    : declarations_{plain_source(declarations)} {
  const std::string source = plain_source(as_saved);
  std::vector<token> tokens = tokenize(source);
  std::erase_if(tokens, [](const token& each) { return each.in_directive; });
  std::size_t copied = 0;
  for (std::size_t open = 1; open < tokens.size(); ++open) {
    if (tokens[open].text != "(") continue;
    const std::size_t close = closing(tokens, open);
    definition found{std::string{tokens[open - 1].text},
                     tables_in(std::span{tokens}.subspan(open, close - open))};
    open = close;
    if (found.tables.empty()) continue;
    const auto body = std::ranges::find_if(
        tokens.begin() + static_cast<std::ptrdiff_t>(close), tokens.end(),
        [](const token& each) { return each.text == "{" || each.text == ";"; });
    if (body == tokens.end() || body->text == ";") continue;
    // On the brace's own line, so that the user's line numbers stay.
    source_ += source.substr(copied, body->offset + 1 - copied);
    copied = body->offset + 1;
    for (const table_parameter& each : found.tables) {
      source_ += fmt::format(" CONSTMEM_OPEN({}, {})", each.type, each.name);
    }
    definitions_.push_back(std::move(found));
  }
  source_ += source.substr(copied);
}

std::vector<std::vector<table_source::table_parameter>> table_source::definitions_of(
    std::string_view kernel) const {
  std::vector<std::vector<table_parameter>> found;
  for (const definition& each : definitions_) {
    if (each.kernel == kernel) found.push_back(each.tables);
  }
  return found;
}

std::string table_source::text(std::span<const table_parameter> names, place_list places,
                               std::span<const table_values> tables) const {
  std::map<std::string, std::string> defined;
  for (int index = 0; const table_parameter& each : names) {
    const place where = place_of(places, index);
    defined[each.name] =
        define_table(each.name, where,
                     where == place::baked ? &tables[static_cast<std::size_t>(index)] : nullptr);
    ++index;
  }
  // The other kernels' tables follow the first, in case they share a helper with it.
  const place others = names.empty() ? place::global : place_of(places, 0);
  for (const definition& kernel : definitions_) {
    for (const table_parameter& each : kernel.tables) {
      defined.try_emplace(each.name, define_table(each.name, others, nullptr));
    }
  }
  std::string result{macros};
  for (const auto& [name, definitions] : defined) result += definitions;
  return fmt::format("{}{}\n#line 1\n{}\n", result, declarations_, source_);
}

std::optional<type_summary> builtin_type(std::string_view name) {
  struct scalar {
    std::string_view name;
    type_kind kind;
    unsigned bytes;
  };
  using enum type_kind;
  constexpr std::array<scalar, 10> scalars{{{"float", floating, 4},
                                            {"double", floating, 8},
                                            {"char", signed_integer, 1},
                                            {"short", signed_integer, 2},
                                            {"int", signed_integer, 4},
                                            {"long", signed_integer, 8},
                                            {"uchar", unsigned_integer, 1},
                                            {"ushort", unsigned_integer, 2},
                                            {"uint", unsigned_integer, 4},
                                            {"ulong", unsigned_integer, 8}}};
  for (const scalar& each : scalars) {
    if (name == each.name) return type_summary{each.kind, each.bytes, each.bytes};
    for (const unsigned lanes : {2U, 3U, 4U, 8U, 16U}) {
      const unsigned bytes = each.bytes * (lanes == 3 ? 4 : lanes);
      if (name == fmt::format("{}{}", each.name, lanes)) return type_summary{other, bytes, bytes};
    }
  }
  return std::nullopt;
}

}  // namespace constmem::detail::opencl
