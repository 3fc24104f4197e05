#include "cuda/compile/hooks.hpp"

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "residency/planner.hpp"
#include "tables/array_headers.hpp"
#include "tuning/baked_image.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::cuda {
namespace {

using about = fact::about;

/// The bodies of the hooks. Each line is for one argument, and returns.
struct hook_bodies {
  [[nodiscard]] std::string source() const {
    return fmt::format(R"(
#define HOOK extern "C" __device__ __attribute__((always_inline))
typedef unsigned char u1; typedef unsigned short u2; typedef unsigned u4; typedef unsigned long long u8;
#define AT(type, start, offset) *(type*)((char*)(start) + offset)
struct alignas(16) constmem_unit {{ u4 words[4]; }};
alignas({}) __constant__ constmem_unit constmem_linked_arena[{}];
{}
HOOK void constmem_begin() {{ {} }}
HOOK u8 constmem_number(int argument, int field, u8 passed) {{ {} return passed; }}
HOOK const void* constmem_struct(int argument, const void* passed, void* copy) {{ {} return passed; }}
HOOK bool constmem_is_staged(int argument) {{ return false{}; }}
HOOK const void* constmem_table(int argument, const void* constant, const void* parameter,
                                const void* shared, const void* global, void* copy) {{ {} return global; }}
)",
                       max_alignment, default_arena_bytes / unit_bytes, data, begin, number,
                       structs, staged, table);
  }

  std::string data;
  std::string begin;
  std::string number;
  std::string structs;
  std::string staged;
  std::string table;
};

std::string stores(std::span<const fact> facts) {
  std::string text;
  for (const fact& each : facts)
    text += fmt::format("AT(u{}, copy, {}) = {:#x}ull; ", each.bytes, each.offset, each.bits);
  return text;
}

// The compiler folds a load only if it has seen one of the same width, and the members' types are
// not known here. So each known byte is stated in every width.
std::string assumptions(std::span<const fact> facts, const char* start) {
  std::map<std::size_t, std::uint64_t> known;
  for (const fact& each : facts) {
    for (std::size_t byte = 0; byte < each.bytes; ++byte)
      known[each.offset + byte] = each.bits >> 8 * byte & 0xff;
  }
  std::string text;
  for (const std::size_t width : {8U, 4U, 2U, 1U}) {
    for (const auto& [offset, first] : known) {
      std::uint64_t bits = 0;
      std::size_t byte = 0;
      for (; offset % width == 0 && byte < width && known.contains(offset + byte); ++byte) {
        bits |= known[offset + byte] << 8 * byte;
      }
      if (byte == width)
        text += fmt::format("__builtin_assume(AT(u{0}, {1}, {2}) == (u{0}){3:#x}ull); ", width,
                            start, offset, bits);
    }
  }
  return text;
}

class hook_writer {
 public:
  hook_writer(const candidate& wanted, const described_launch& launch,
              std::span<const std::size_t> copied)
      : wanted_{wanted}, launch_{launch}, copied_{copied} {
    lay_out(wanted.places, launch.tables, launch.shared_bytes, offsets_.data());
  }

  std::string write() {
    for (std::size_t axis = 0; wanted_.knows_block() && axis < launch_.block.size(); ++axis) {
      hooks_.begin += fmt::format(
          "__builtin_assume(blockDim.{0} == {1}); __builtin_assume(threadIdx.{0} < {1}); ",
          "xyz"[axis], launch_.block[axis]);
    }
    for (std::size_t index = 0; index < launch_.arguments.size(); ++index) {
      if (launch_.arguments[index].type.kind == argument_kind::table) {
        add_table(index);
      } else if (wanted_.knows(index, about::value)) {
        add_value(index);
      }
    }
    return hooks_.source();
  }

 private:
  void add_number(std::size_t index, descriptor_field field, std::uint64_t bits, int axis = 0) {
    hooks_.number += fmt::format("\nif (argument == {} && field == {}) return {:#x}ull;", index,
                                 static_cast<int>(field) + axis, bits);
  }

  std::string add_constant(std::size_t index, std::size_t alignment, const std::string& words) {
    hooks_.data +=
        fmt::format("alignas({}) static __device__ constexpr u4 constmem_baked_{}[] = {{{}}};\n",
                    std::max<std::size_t>(alignment, unit_bytes), index, words);
    return fmt::format("return constmem_baked_{};", index);
  }

  void add_value(std::size_t index) {
    const argument& given = launch_.arguments[index];
    const std::span<const fact> facts = wanted_.facts_about(index, about::value);
    if (given.type.type.kind != type_kind::other) return add_number(index, {}, facts.front().bits);
    const std::string body =
        given.type.is_known
            ? add_constant(index, given.type.type.alignment,
                           baked_words({static_cast<const std::byte*>(given.data), given.bytes}))
            : stores(facts) + "return copy;";
    hooks_.structs += fmt::format("\nif (argument == {}) {{ {} }}", index, body);
  }

  void add_table(std::size_t index) {
    const std::size_t number = launch_.arguments[index].table;
    const table_values& table = launch_.tables[number];
    const place where = wanted_.places[number];
    const bool knows_shape = where == place::baked || wanted_.knows(index, about::shape);
    if (knows_shape) {
      add_number(index, descriptor_field::length, round_up(table.bytes, unit_bytes) / unit_bytes);
      add_number(index, descriptor_field::size, static_cast<unsigned>(table.shape.size));
      for (int axis = 0; const int each : table.shape.extents) {
        add_number(index, descriptor_field::first_extent, static_cast<unsigned>(each), axis++);
      }
    }
    if (where == place::parameter || where == place::shared) {
      const bool is_at_start =
          !contains(taken_, where) && (where == place::parameter || launch_.shared_bytes == 0);
      if (!knows_shape) varying_ |= bit_of(where);
      if (is_at_start || !contains(varying_, where))
        add_number(index, descriptor_field::offset, offsets_[number] / unit_bytes);
      taken_ |= bit_of(where);
    }
    if (where == place::shared) hooks_.staged += fmt::format(" || argument == {}", index);
    hooks_.table +=
        fmt::format("\nif (argument == {}) {{ {} }}", index, table_body(index, table, where));
  }

  std::string table_body(std::size_t index, const table_values& table, place where) {
    if (where == place::baked) return add_constant(index, table.alignment, baked_words(table));
    const std::span<const fact> contents = wanted_.facts_about(index, about::contents);
    if (std::ranges::contains(copied_, index)) {
      return fmt::format("memcpy(copy, (const constmem_unit*){}, {}); {}return copy;",
                         name_of(where), round_up(table.bytes, unit_bytes), stores(contents));
    }
    return fmt::format("{}return {};", assumptions(contents, name_of(where)), name_of(where));
  }

  const candidate& wanted_;
  const described_launch& launch_;
  std::span<const std::size_t> copied_;
  std::array<std::size_t, max_tables_and_symbols> offsets_{};
  place_set taken_ = 0;
  place_set varying_ = 0;  // Places where a table of unknown size has been laid.
  hook_bodies hooks_;
};

}  // namespace

std::string hooks_for(const candidate& wanted, const described_launch& launch,
                      std::span<const std::size_t> copied) {
  return hook_writer{wanted, launch, copied}.write();
}

std::vector<std::size_t> records_to_copy(const candidate& wanted, const described_launch& launch) {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const argument& given = launch.arguments[index];
    if (given.type.table.is_bound || wanted.facts_about(index, about::contents).empty() ||
        wanted.places[given.table] == place::baked)
      continue;
    const table_values& record = launch.tables[given.table];
    const bool has_fixed_size =
        wanted.knows(index, about::shape) || array_headers::of(record) == nullptr;
    if (has_fixed_size && record.bytes <= max_copied_record_bytes) found.push_back(index);
  }
  return found;
}

std::string probing_hooks(std::span<const std::size_t> tables) {
  hook_bodies hooks;
  for (const std::size_t index : tables) {
    hooks.table += fmt::format(
        "\nif (argument == {}) {{ const void* start; asm volatile(\"mov.u64 %0, {};\" : "
        "\"=l\"(start)); return start; }}",
        index, probe_name(index));
  }
  return hooks.source();
}

std::string probe_name(std::size_t argument) { return fmt::format("constmem_probe_{}", argument); }

}  // namespace constmem::detail::cuda
