#include "cuda/ptx/flow.hpp"

#include <algorithm>
#include <array>

namespace constmem::detail::cuda {
namespace {

using instruction = ptx_module::instruction;

/// Adds the outputs of each instruction that `spreads`, until nothing changes.
template <class Spreads>
name_set spread(const ptx_module::function& code, name_set reached, Spreads spreads) {
  for (std::size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const instruction& each : code.body) {
      if (spreads(each, reached)) reached.insert(each.outputs.begin(), each.outputs.end());
    }
  }
  return reached;
}

bool is_arithmetic(const instruction& each) {
  constexpr std::array operations{"mov", "add", "sub", "mad", "selp", "cvt", "cvta", "and",
                                  "or",  "xor", "not", "neg", "shl",  "shr", "min",  "max"};
  return std::ranges::any_of(operations, [&](const char* name) { return each.is(name); });
}

/// Empty for a generic access.
std::string_view space_of(const instruction& each) {
  for (const std::string_view space : {".global", ".const", ".param", ".shared", ".local"}) {
    if (each.opcode.find(space) != std::string_view::npos) return space.substr(1);
  }
  return {};
}

name_set differing_between_threads(const ptx_module::function& code) {
  return spread(code, {"%tid", "%laneid"}, [](const instruction& each, const name_set& differing) {
    const bool reads_own = each.is("ld") && (space_of(each) == "local" ||
                                             each.text.find("retval") != std::string_view::npos);
    return reads_own || each.is("atom") || each.is("shfl") || each.is("tex") ||
           mentions(each.inputs, differing) || mentions(each.addresses, differing);
  });
}

}  // namespace

bool mentions(const ptx_module::names& names, const name_set& wanted) {
  return std::ranges::any_of(names, [&](std::string_view each) { return wanted.contains(each); });
}

name_set addresses_from(const ptx_module::function& code, name_set symbols) {
  return spread(code, std::move(symbols), [](const instruction& each, const name_set& addresses) {
    const auto count = std::ranges::count_if(
        each.inputs, [&](std::string_view name) { return addresses.contains(name); });
    // The difference of two addresses is a number.
    return count > 0 && is_arithmetic(each) && !(each.is("sub") && count == 2);
  });
}

table_use table_use::of(const ptx_module::function& code, const name_set& symbols,
                        std::string_view space) {
  const name_set addresses = addresses_from(code, symbols);
  const name_set differing = differing_between_threads(code);
  table_use use;
  for (const instruction& each : code.body) {
    const std::string_view accessed = space_of(each);
    bool is_allowed = true;
    if (mentions(each.inputs, addresses)) {
      is_allowed =
          each.is("setp") || (is_arithmetic(each) && (!each.is("cvta") || accessed == space));
    } else if (mentions(each.addresses, addresses)) {
      const bool is_staging = each.is("st") && space == "shared" && accessed == space;
      is_allowed = is_staging || (each.is("ld") && (accessed.empty() || accessed == space));
      use.diverges = use.diverges || (each.is("ld") && mentions(each.addresses, differing));
    }
    if (!is_allowed && use.other_use.empty()) use.other_use = each.opcode;
  }
  return use;
}

}  // namespace constmem::detail::cuda
