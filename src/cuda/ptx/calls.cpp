#include "cuda/ptx/calls.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <vector>

#include "cuda/ptx/flow.hpp"
#include "cuda/ptx/variables.hpp"

namespace constmem::detail::cuda {
namespace {

using instruction = ptx_module::instruction;

std::string_view callee_of(const instruction& call) {
  const bool has_result =
      call.outputs.empty() || call.text.find('(') < call.text.find(call.outputs.front());
  const ptx_module::names& operands = has_result ? call.inputs : call.outputs;
  return operands.empty() ? std::string_view{} : operands.front();
}

/// The module's functions, and the compiler's tables of them. A table of the user's is shared with
/// another module, so it holds that one's addresses.
name_set functions_and_their_tables(const ptx_module& code) {
  name_set found;
  for (const ptx_module::function& each : code.functions) found.insert(each.name);
  for (const ptx_module::variable& each : code.variables) {
    if (is_generated(each.name) && mentions(each.initial, found)) found.insert(each.name);
  }
  return found;
}

/// Those of `own` that the entry can come to.
name_set reached_from(const ptx_module& code, std::string_view entry, const name_set& own) {
  name_set reached{entry};
  const auto add = [&](const ptx_module::names& names) {
    for (const std::string_view each : names) {
      if (own.contains(each)) reached.insert(each);
    }
  };
  for (std::size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const ptx_module::variable& each : code.variables) {
      if (reached.contains(each.name)) add(each.initial);
    }
    for (const ptx_module::function& function : code.functions) {
      if (!reached.contains(function.name)) continue;
      for (const instruction& each : function.body) {
        for (const auto* names : {&each.outputs, &each.inputs, &each.addresses}) add(*names);
      }
    }
  }
  return reached;
}

bool keeps_addresses_to_itself(const ptx_module::function& code, const name_set& own) {
  const auto follows = [](const instruction& each, const name_set& from) {
    return each.is("ld") ? mentions(each.addresses, from)
                         : each.is_arithmetic() && mentions(each.inputs, from);
  };
  const name_set taken = spread(code, own, follows);
  bool is_on_stack = false;
  for (const instruction& each : code.body) {
    if (!(each.is("st") || each.is("atom")) || !mentions(each.inputs, taken)) continue;
    if (each.space() != "local") return false;
    is_on_stack = true;
  }
  const name_set callable = spread(code, taken, [&](const instruction& each, const name_set& from) {
    return follows(each, from) || (is_on_stack && each.is("ld") && each.space() == "local");
  });
  return std::ranges::none_of(code.body, [&](const instruction& each) {
    return each.is("call") && callee_of(each).starts_with('%') &&
           !callable.contains(callee_of(each));
  });
}

}  // namespace

bool shares_function_addresses(const ptx_module& code, std::string_view entry) {
  const name_set own = reached_from(code, entry, functions_and_their_tables(code));
  return std::ranges::any_of(code.functions, [&](const ptx_module::function& each) {
    return own.contains(each.name) && !keeps_addresses_to_itself(each, own);
  });
}

void check_function_addresses(const ptx_module& code, std::string_view entry) {
  if (!shares_function_addresses(code, entry)) return;
  throw build_error{
      "the kernel shares a function's address with other kernels, through a virtual call, a "
      "function pointer or a child launch, so it cannot be built as a module of its own"};
}

}  // namespace constmem::detail::cuda
