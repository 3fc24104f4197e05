#include "opencl/source/table_source.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "cache/source_digest.hpp"
#include "opencl/source/instrument.hpp"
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

// OpenCL C has no standard way to state a fact. NVIDIA's compiler learns it from a return that is
// never taken, but PoCL miscompiles a barrier behind one.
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
#define CONSTMEM_WORD(name, T, offset) \
    (*(CONSTMEM_SPACE(name) const T*)((CONSTMEM_SPACE(name) const char*)name + offset))
#define CONSTMEM_SET(name, T, offset, value) { typedef struct __attribute__((packed)) { T bits; } constmem_word; \
    if (offset + sizeof(T) <= sizeof name) ((private constmem_word*)((private char*)&name + offset))->bits = (T)value; }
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

const char* word_type(const fact& known) {
  constexpr std::array names{"uchar", "ushort", "uint", "ulong"};
  return names.at(static_cast<std::size_t>(std::countr_zero(known.bytes)));
}

/// Statements that tell the compiler the candidate's facts. An argument is given its own value
/// again, as a constant: comparing it would read padding, which the compiler takes for anything.
std::string fact_statements(std::span<const parameter> parameters, const candidate& wanted,
                            const described_launch& launch) {
  std::string text;
  for (std::size_t axis = 0; wanted.knows_block() && axis < launch.block.size(); ++axis)
    text += fmt::format(" CONSTMEM_GIVEN(get_local_size({}) == {})", axis, launch.block[axis]);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const parameter& each = parameters[index];
    const argument& given = launch.arguments[index];
    if (each.is_value) {
      for (const fact& known : wanted.facts_about(index, about::value)) {
        text += fmt::format(" CONSTMEM_SET({}, {}, {}, {:#x}ul)", each.name, word_type(known),
                            known.offset, known.bits);
      }
    }
    if (!each.is_table || wanted.places[given.table] == place::baked) continue;
    for (const fact& known : wanted.facts_about(index, about::contents)) {
      text += fmt::format(" CONSTMEM_GIVEN(CONSTMEM_WORD({}, {}, {}) == {:#x}ul)", each.name,
                          word_type(known), known.offset, known.bits);
    }
  }
  return text;
}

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
  instrumented_source edited =
      instrument(source_, kernel, fact_statements(parameters, wanted, launch));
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
                     edited.text);
}

}  // namespace constmem::detail::opencl
