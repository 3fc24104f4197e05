#include "cuda/ptx/folding.hpp"

#include <constmem/detail/host_device.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "cuda/ptx/flow.hpp"

namespace constmem::detail::cuda {
namespace {

using instruction = ptx_module::instruction;
using known_by_name = std::map<std::string, known_bytes, std::less<>>;

/// The number that follows the first `mark`, or `otherwise`.
long long number_after(std::string_view text, std::string_view mark, long long otherwise) {
  if (const std::size_t at = text.find(mark); at != npos)
    std::from_chars(&text[at] + mark.size(), &text.back() + 1, otherwise);
  return otherwise;
}

/// The width of a type such as "u32", in bytes.
std::size_t bytes_of(std::string_view type) {
  return static_cast<std::size_t>(number_after(type, type.substr(0, 1), 0) / 8);
}

/// NVIDIA's compilers name a register after its type. 0 for one of inline assembly.
int register_bits(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find_first_of("0123456789"));
  if (kind == "%rs") return 16;
  if (kind == "%r" || kind == "%f") return 32;
  return kind == "%rd" || kind == "%fd" ? 64 : 0;
}

std::optional<std::uint64_t> bits_at(const known_bytes& known, std::size_t offset,
                                     std::size_t bytes) {
  if (bytes == 0 || bytes > sizeof(std::uint64_t) || offset + bytes > known.size())
    return std::nullopt;
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < bytes; ++index) {
    const std::optional<std::byte>& each = known[offset + index];
    if (!each) return std::nullopt;
    bits |= std::to_integer<std::uint64_t>(*each) << 8 * index;
  }
  return bits;
}

/// The instructions that overwrite the known results of a load.
std::string constants_for(const instruction& load, const known_bytes& known) {
  const std::string_view type = load.opcode.substr(load.opcode.rfind('.') + 1);
  const std::size_t bytes = bytes_of(type);
  const long long start = number_after(load.text.substr(load.text.find('[')), "+", 0);
  if (start < 0) return {};
  const std::string_view guard = load.text.substr(0, load.text.find(load.opcode));
  std::string text;
  for (auto offset = static_cast<std::size_t>(start); const std::string_view each : load.outputs) {
    std::optional<std::uint64_t> bits =
        bits_at(known, std::exchange(offset, offset + bytes), bytes);
    const int width = register_bits(each);
    if (!bits || width == 0) continue;
    const std::size_t unused = 64 - 8 * bytes;
    if (type.starts_with('s'))
      bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(*bits << unused) >> unused);
    text += fmt::format(" {}mov.b{} {}, {:#x};", guard, width, each,
                        *bits & ~std::uint64_t{0} >> (64 - width));
  }
  return text;
}

/// The names with known bytes, and the registers that only ever hold the address of one.
auto starts_of(const ptx_module::function& function, const known_by_name& known) {
  std::unordered_map<std::string_view, int> writes;
  for (const instruction& each : function.body) {
    for (const std::string_view name : each.outputs) ++writes[name];
  }
  std::unordered_map<std::string_view, const known_bytes*> starts;
  for (const auto& [name, bytes] : known) starts.emplace(name, &bytes);
  for (const instruction& each : function.body) {
    const bool is_copy = each.is("mov") && each.inputs.size() == 1 && each.outputs.size() == 1 &&
                         each.text.find_first_of("+[{") == npos;
    if (!is_copy || writes[each.outputs.front()] > 1) continue;
    if (const auto source = starts.find(each.inputs.front()); source != starts.end())
      starts.emplace(each.outputs.front(), source->second);
  }
  return starts;
}

}  // namespace

void fold_loads(const ptx_module& code, const known_by_name& known, text_edits& edits) {
  for (const ptx_module::function& function : code.functions) {
    const auto starts = starts_of(function, known);
    for (const instruction& each : function.body) {
      const bool is_read_only =
          each.opcode.starts_with("ld.const") || each.opcode.starts_with("ld.param");
      if (!is_read_only || each.addresses.size() != 1) continue;
      if (const auto start = starts.find(each.addresses.front()); start != starts.end())
        edits.insert_after(each.text, constants_for(each, *start->second));
    }
  }
}

std::string declaration_with(const ptx_module::variable& variable, const known_bytes& known) {
  const std::string_view head = variable.text.substr(0, variable.text.find('='));
  const std::size_t bytes = bytes_of(head.substr(head.rfind('.') + 1)) *
                            static_cast<std::size_t>(number_after(head, "[", 1));
  std::vector<unsigned> first_values;
  for (const std::optional<std::byte>& each : known)
    first_values.push_back(std::to_integer<unsigned>(each.value_or(std::byte{})));
  return fmt::format(".visible .const .align {} .b8 {}[{}]{};",
                     std::max<long long>(number_after(head, ".align ", 1), unit_bytes),
                     variable.name, bytes,
                     known.empty() ? "" : fmt::format(" = {{{}}}", fmt::join(first_values, ", ")));
}

bool may_be_read_apart(const ptx_module& code, std::string_view entry, std::string_view variable) {
  return std::ranges::any_of(code.functions, [&](const ptx_module::function& each) {
    // Nothing is known about the arguments of a function that is not inlined.
    if (!each.is_entry) return addresses_from(each, {variable}).size() > 1;
    if (each.name != entry) return false;
    const table_use use = table_use::of(each, {variable}, "const");
    return use.diverges || !use.other_use.empty();
  });
}

}  // namespace constmem::detail::cuda
