#include "cuda/ptx/flow.hpp"

#include <algorithm>

namespace constmem::detail::cuda {
namespace {

using instruction = ptx_module::instruction;

name_set differing_between_threads(const ptx_module::function& code) {
  return spread(code, {"%tid", "%laneid"}, [](const instruction& each, const name_set& differing) {
    const bool reads_own =
        each.is("ld") && (each.space() == "local" || each.text.contains("retval"));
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
    return count > 0 && each.is_arithmetic() && !(each.is("sub") && count == 2);
  });
}

table_use table_use::of(const ptx_module::function& code, const name_set& symbols,
                        std::string_view space) {
  const name_set addresses = addresses_from(code, symbols);
  const name_set differing = differing_between_threads(code);
  table_use use;
  for (const instruction& each : code.body) {
    const std::string_view accessed = each.space();
    bool is_allowed = true;
    if (mentions(each.inputs, addresses)) {
      is_allowed =
          each.is("setp") || (each.is_arithmetic() && (!each.is("cvta") || accessed == space));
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
