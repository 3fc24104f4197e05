#include "opencl/source/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "cache/source_digest.hpp"
#include "opencl/source/tokens.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail::opencl {
namespace {

using about = fact::about;

// A shape is an int8: the size, the extents, and last the length in units.
constexpr std::string_view common_macros = R"(
#define CONSTMEM_SIZE(name) (CONSTMEM_SHAPE(name).s0)
#define CONSTMEM_EXTENT(name, axis) ((axis) == 0 ? CONSTMEM_SHAPE(name).s1 : \
    (axis) == 1 ? CONSTMEM_SHAPE(name).s2 : (axis) == 2 ? CONSTMEM_SHAPE(name).s3 : \
    (axis) == 3 ? CONSTMEM_SHAPE(name).s4 : CONSTMEM_SHAPE(name).s5)
#define CONSTMEM_AS_BUFFER(T, name) CONSTMEM_SPACE(name) const T* restrict name, const int8 constmem_shape_##name
)";

constexpr std::string_view plain_macros = R"(
#define CONSTMEM_TABLE(T, name) CONSTMEM_AS_BUFFER(T, name)
#define CONSTMEM_SPACE(name) global
#define CONSTMEM_UNROLL(name)
#define CONSTMEM_SHAPE(name) constmem_shape_##name
)";

constexpr std::string_view candidate_macros = R"(
#define CONSTMEM_TABLE(T, name) CONSTMEM_TABLE_##name(T, name)
#define CONSTMEM_OPEN(T, name) CONSTMEM_OPEN_##name(T, name)
#define CONSTMEM_SPACE(name) CONSTMEM_SPACE_##name
#define CONSTMEM_UNROLL(name) CONSTMEM_UNROLL_##name
#define CONSTMEM_SHAPE(name) CONSTMEM_SHAPE_##name
#define CONSTMEM_AS_STAGED(T, name) global const uint4* restrict constmem_from_##name, \
    const int8 constmem_shape_##name, local ulong16* constmem_to_##name
#define CONSTMEM_AS_BAKED(T, name) global const void* constmem_unused_##name, const int8 constmem_shape_##name
#define CONSTMEM_NOTHING(T, name)
#define CONSTMEM_GIVEN(fact)
#if defined(__NV_CL_C_VERSION)
#undef CONSTMEM_GIVEN
#define CONSTMEM_GIVEN(fact) if (!(fact)) return;
#elif defined(POCL_DEVICE_ADDRESS_BITS)
#undef CONSTMEM_GIVEN
#define CONSTMEM_GIVEN(fact) { const bool constmem_holds = (fact); __builtin_assume(constmem_holds); }
#endif
#define CONSTMEM_STAGE(T, name) \
    for (int constmem_i = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)); \
         constmem_i < CONSTMEM_SHAPE(name).s7; \
         constmem_i += get_local_size(0) * get_local_size(1) * get_local_size(2)) \
      ((local uint4*)constmem_to_##name)[constmem_i] = constmem_from_##name[constmem_i]; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    local const T* restrict name = (local const T*)constmem_to_##name;
#define CONSTMEM_UNBAKE(T, name) constant const T* name = (constant const T*)constmem_baked_##name;
)";

/// `known` is null unless the table's shape is compiled in.
std::string define_table(std::string_view name, place where, const table_values* known,
                         bool unrolls) {
  const bool is_baked = where == place::baked && known != nullptr;
  const char* space = where == place::global   ? "global"
                      : where == place::shared ? "local"
                                               : "constant";
  const char* parameters = is_baked                 ? "AS_BAKED"
                           : where == place::shared ? "AS_STAGED"
                                                    : "AS_BUFFER";
  const char* opening = is_baked ? "UNBAKE" : where == place::shared ? "STAGE" : "NOTHING";
  const std::string shape = known == nullptr
                                ? fmt::format("constmem_shape_{}", name)
                                : fmt::format("((int8)({}, {}, 0, {}))", known->shape.size,
                                              fmt::join(known->shape.extents, ", "),
                                              round_up(known->bytes, unit_bytes) / unit_bytes);
  std::string text = fmt::format(
      "#define CONSTMEM_SPACE_{0} {1}\n#define CONSTMEM_TABLE_{0} CONSTMEM_{2}\n"
      "#define CONSTMEM_OPEN_{0} CONSTMEM_{3}\n#define CONSTMEM_SHAPE_{0} {4}\n#define "
      "CONSTMEM_UNROLL_{0} {5}\n",
      name, space, parameters, opening, shape,
      known != nullptr && unrolls && known->bytes <= max_baked_bytes ? "_Pragma(\"unroll\")" : "");
  if (!is_baked) return text;
  return text +
         fmt::format("constant uint constmem_baked_{}[] __attribute__((aligned({}))) = {{{}}};\n",
                     name, known->alignment, baked_words(*known));
}

/// A condition that is true of this launch. A float is compared as one, or it would not fold.
std::string condition(const fact& known, const std::string& start, const std::string& space,
                      const parameter& declared) {
  if (declared.is_value && declared.type == "float" &&
      std::isnormal(std::bit_cast<float>(static_cast<unsigned>(known.bits)))) {
    return fmt::format("{} == as_float({:#x}u)", declared.name, known.bits);
  }
  if (declared.is_value && declared.type == "double" &&
      std::isnormal(std::bit_cast<double>(known.bits))) {
    return fmt::format("{} == as_double({:#x}ul)", declared.name, known.bits);
  }
  const char* type = known.bytes == 1   ? "uchar"
                     : known.bytes == 2 ? "ushort"
                     : known.bytes == 4 ? "uint"
                                        : "ulong";
  return fmt::format("*({0} const {1}*)(({0} const char*){2} + {3}) == {4:#x}ul", space, type,
                     start, known.offset, known.bits);
}

/// OpenCL C has no standard way to state a fact. NVIDIA's compiler learns it from a return that is
/// never taken, but PoCL miscompiles a barrier behind one.
std::string guards(std::span<const parameter> parameters, const candidate& wanted,
                   const described_launch& launch) {
  std::vector<std::string> conditions;
  for (std::size_t axis = 0; wanted.knows_block() && axis < launch.block.size(); ++axis) {
    conditions.push_back(fmt::format("get_local_size({}) == {}", axis, launch.block[axis]));
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const parameter& each = parameters[index];
    const std::optional<type_summary> builtin = builtin_type(each.type);
    if (each.is_value && (!builtin || builtin->bytes == launch.arguments[index].bytes)) {
      for (const fact& known : wanted.facts_about(index, about::value))
        conditions.push_back(condition(known, "&" + each.name, "private", each));
    }
    if (!each.is_table || wanted.places[launch.arguments[index].table] == place::baked) continue;
    for (const fact& known : wanted.facts_about(index, about::contents)) {
      conditions.push_back(
          condition(known, each.name, fmt::format("CONSTMEM_SPACE({})", each.name), each));
    }
  }
  std::string text;
  for (const std::string& each : conditions) text += fmt::format(" CONSTMEM_GIVEN({})", each);
  return text;
}

/// The source with code at the top of each kernel that opens its tables, and with the guards at the
/// top of one. Only the preprocessor knows which tables are really there, so each of them defines
/// the macro that opens it.
class instrumenter {
 public:
  instrumenter(std::string_view source, std::string_view kernel, const std::string& guards)
      : source_{source}, tokens_{tokenize(source)} {
    for (std::size_t at = 1; at + 2 < tokens_.size(); ++at) {
      const std::string_view word = tokens_[at].text;
      if (tokens_[at + 1].text != "(") continue;
      if (word == "CONSTMEM_TABLE") add_table(at);
      if (word == "CONSTMEM_SPACE" || word == "CONSTMEM_UNROLL" || word == "CONSTMEM_SIZE" ||
          word == "CONSTMEM_EXTENT")
        add_name(tokens_[at + 2].text);
      const std::string_view before = tokens_[at - 1].text;
      if (word != kernel || tokens_[at].in_directive || (before != "void" && before != ")"))
        continue;
      if (const std::optional<std::size_t> body = body_after(at)) guarded_.emplace(*body, guards);
    }
  }

  [[nodiscard]] std::string text() {
    added_.merge(guarded_);  // After the openings at the same offset.
    std::string result = defaults_ + "#line 1\n";
    std::size_t copied = 0;
    for (const auto& [offset, text] : added_) {
      result.append(source_.substr(copied, offset - copied)).append(text);
      copied = offset;
    }
    return result.append(source_.substr(copied));
  }

  std::set<std::string_view> table_names;

 private:
  void add_name(std::string_view name) {
    if (name.front() == '_' || std::isalpha(static_cast<unsigned char>(name.front())) != 0)
      table_names.insert(name);
  }

  void add_table(std::size_t at) {
    std::size_t end = at + 1;
    for (int depth = 0; end < tokens_.size(); ++end) {
      depth +=
          static_cast<int>(tokens_[end].text == "(") - static_cast<int>(tokens_[end].text == ")");
      if (depth == 0 || tokens_[end].text == ";") break;
    }
    if (end == tokens_.size() || tokens_[end].text != ")") return;
    add_name(tokens_[end - 1].text);
    const std::optional<std::size_t> body = body_after(end);
    if (tokens_[at].in_directive || !body) return;
    std::string arguments;
    for (std::size_t word = at + 1; word <= end; ++word)
      arguments.append(tokens_[word].text).append(" ");
    const std::string macro = fmt::format("CONSTMEM_OPENING_{}", at);
    defaults_ += fmt::format("#define {}\n", macro);
    added_.emplace(tokens_[at].offset,
                   fmt::format("\n#undef {0}\n#define {0} CONSTMEM_OPEN{1}\n", macro, arguments));
    added_.emplace(*body, " " + macro + " ");
  }

  /// The offset just inside the next brace; none if a semicolon comes first.
  [[nodiscard]] std::optional<std::size_t> body_after(std::size_t at) const {
    for (; at < tokens_.size() && (tokens_[at].in_directive || tokens_[at].text != ";"); ++at) {
      if (!tokens_[at].in_directive && tokens_[at].text == "{") return tokens_[at].offset + 1;
    }
    return std::nullopt;
  }

  std::string_view source_;
  std::vector<token> tokens_;
  std::string defaults_;
  std::multimap<std::size_t, std::string> added_;
  std::multimap<std::size_t, std::string> guarded_;
};

}  // namespace

table_source::table_source(std::string_view as_saved, std::string_view declarations)
    : declarations_{plain_source(declarations)}, source_{plain_source(as_saved)} {}

std::string table_source::plain() const {
  return fmt::format("{}{}{}\n#line 1\n{}\n", common_macros, plain_macros, declarations_, source_);
}

std::string table_source::for_candidate(std::string_view kernel,
                                        std::span<const parameter> parameters,
                                        const candidate& wanted,
                                        const described_launch& launch) const {
  instrumenter edited{source_, kernel, guards(parameters, wanted, launch)};
  std::string definitions;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!parameters[index].is_table) continue;
    const std::size_t table = launch.arguments[index].table;
    const bool is_known = wanted.places[table] == place::baked || wanted.knows(index, about::shape);
    definitions += define_table(parameters[index].name, wanted.places[table],
                                is_known ? &launch.tables[table] : nullptr, wanted.unrolls);
    edited.table_names.erase(parameters[index].name);
  }
  // The other kernels' tables follow the first, in case they share a helper with it.
  for (const std::string_view name : edited.table_names) {
    definitions += define_table(name, launch.tables.empty() ? place::global : wanted.places[0],
                                nullptr, false);
  }
  return fmt::format("{}{}{}{}\n{}\n", common_macros, candidate_macros, definitions, declarations_,
                     edited.text());
}

}  // namespace constmem::detail::opencl
