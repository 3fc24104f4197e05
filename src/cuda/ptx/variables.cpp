#include "cuda/ptx/variables.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>

#include "cuda/ptx/flow.hpp"

namespace constmem::detail::cuda {
namespace {

using instruction = ptx_module::instruction;

bool is_arena(std::string_view name) {
  return name == "constmem_linked_arena" || name.contains("8constmem6detail5arena");
}

name_set used_names(const ptx_module& code) {
  name_set used;
  for (const ptx_module::function& function : code.functions) {
    for (const instruction& each : function.body) {
      used.insert(each.inputs.begin(), each.inputs.end());
      used.insert(each.addresses.begin(), each.addresses.end());
    }
  }
  return used;
}

/// The variables in constant memory, by whether they stay there.
struct constants {
  name_set staying;
  name_set moving;

  /// Calls `visit(instruction, stays, moves)` for each that names the constant space.
  template <class Visit>
  void trace(const ptx_module& code, Visit visit) const {
    for (const ptx_module::function& function : code.functions) {
      const name_set to_staying = addresses_from(function, staying);
      const name_set to_moving = addresses_from(function, moving);
      for (const instruction& each : function.body) {
        const auto reads = [&](const name_set& from) {
          return mentions(each.inputs, from) || mentions(each.addresses, from);
        };
        if (each.opcode.contains(".const")) visit(each, reads(to_staying), reads(to_moving));
      }
    }
  }

  /// The instructions that must now use global memory; none if that is not clear of each.
  [[nodiscard]] std::optional<std::unordered_set<const instruction*>> readers_to_move(
      const ptx_module& code) const {
    std::unordered_set<const instruction*> found;
    bool is_clear = true;
    trace(code, [&](const instruction& each, bool stays, bool moves) {
      is_clear = is_clear && (staying.empty() || stays != moves);
      if (!stays) found.insert(&each);
    });
    return is_clear ? std::optional{std::move(found)} : std::nullopt;
  }
};

/// If the readers cannot be told apart, all but the arena moves.
std::unordered_set<const instruction*> move_constants(const ptx_module& code, constants& all) {
  auto readers = all.readers_to_move(code);
  if (readers) return std::move(*readers);
  all.moving.insert(all.staying.begin(), all.staying.end());
  std::erase_if(all.staying, std::not_fn(is_arena));
  std::erase_if(all.moving, is_arena);
  readers = all.readers_to_move(code);
  if (readers) return std::move(*readers);
  throw build_error{
      "this kernel reads both place::constant and a __constant__ variable through one "
      "pointer or a function that is not inlined, so it cannot be built at run time"};
}

std::string as_global(const instruction& each) {
  return std::string{each.text}.replace(each.text.find(".const"), 6,
                                        each.is("ld") ? ".global.nc" : ".global");
}

}  // namespace

bool is_generated(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.contains(part); };
  return is_arena(name) || has("constmem_baked_") || has("$") || has("__cudart_") ||
         has("__unnamed_") || has("__const_") || has("5__cpo") || has("_ZTV") ||
         has("8constmem6detail");
}

std::vector<std::string> user_variables(const ptx_module& code) {
  std::vector<std::string> names;
  for (const ptx_module::variable& each : code.variables) {
    if (!is_generated(each.name)) names.emplace_back(each.name);
  }
  return names;
}

std::vector<std::string> local_statics(const ptx_module& code) {
  std::vector<std::string> names = user_variables(code);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("_ZZ"); });
  return names;
}

bool is_lookup_table(const ptx_module& code, std::string_view name) {
  const auto found = std::ranges::find(code.variables, name, &ptx_module::variable::name);
  if (found == code.variables.end()) return false;
  const auto only_reads = [&](const ptx_module::function& each) {
    return table_use::of(each, {name}, "global").other_use.empty();
  };
  return found->is_constant || (found->has_initialiser() && found->text.contains('[') &&
                                std::ranges::all_of(code.functions, only_reads));
}

std::vector<machine_code::variable> share_variables(const ptx_module& code, bool keeps_copies,
                                                    text_edits& edits, const own_variables& own) {
  const name_set used = used_names(code);
  std::vector<machine_code::variable> shared;
  std::unordered_map<std::string_view, std::size_t> slots;
  name_set kept;
  constants all;
  for (const ptx_module::variable& each : code.variables) {
    if (!used.contains(each.name)) continue;
    const auto bound = own.find(each.name);
    const bool is_own = bound != own.end() || is_generated(each.name);
    const bool has_copy = is_own || keeps_copies || each.has_initialiser();
    if (has_copy) kept.insert(each.name);
    const bool must_move = bound == own.end() ? !is_own : bound->second;
    if (each.is_constant) (must_move ? all.moving : all.staying).insert(each.name);
    if (is_own) continue;
    slots.emplace(each.name, shared.size());
    shared.push_back({std::string{each.name}, has_copy});
  }
  const auto moved_readers =
      all.moving.empty() ? std::unordered_set<const instruction*>{} : move_constants(code, all);

  // An initialiser can only name what is declared before it.
  for (auto each = code.variables.rbegin(); each != code.variables.rend(); ++each) {
    if (!kept.contains(each->name)) {
      edits.replace(each->text, "");
      continue;
    }
    kept.insert(each->initial.begin(), each->initial.end());
    if (!all.moving.empty() && each->is_constant && !all.staying.contains(each->name)) {
      edits.replace(each->text.substr(each->text.find(".const"), 6), ".global");
    }
  }

  const std::string_view preamble =
      code.text.substr(0, code.text.find('\n', code.text.find(".address_size")));
  if (!shared.empty()) {
    edits.insert_after(preamble, fmt::format("\n.visible .const .align 8 .u64 {}[{}];",
                                             address_list_name, shared.size()));
  }
  for (const ptx_module::function& function : code.functions) {
    for (const instruction& each : function.body) {
      std::string text = moved_readers.contains(&each) ? as_global(each) : std::string{each.text};
      std::string loads;
      for (const ptx_module::names* operands : {&each.inputs, &each.addresses}) {
        for (const std::string_view name : *operands) {
          const auto slot = slots.find(name);
          if (slot == slots.end()) continue;
          // Only the opcode has changed so far, so the distance from the end is the same.
          const auto from_end =
              static_cast<std::size_t>(each.text.data() + each.text.size() - name.data());
          text.replace(text.size() - from_end, name.size(), "%constmem_at");
          loads = fmt::format(".reg .u64 %constmem_at; ld.const.u64 %constmem_at, [{}+{}];",
                              address_list_name, 8 * slot->second);
        }
      }
      if (text != each.text)
        edits.replace(each.text, loads.empty() ? text : fmt::format("{{ {} {} }}", loads, text));
    }
  }
  return shared;
}

}  // namespace constmem::detail::cuda
