#include "cuda/modules/program_variables.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include "cuda/modules/context.hpp"

namespace constmem::detail::cuda {

std::pair<std::shared_ptr<loaded_module>, device_function> program_variables::load_plain(
    const jit_source& source, const jit_call& call) {
  const jit_function_code& plain = call.plain;
  const digest key = source.identity().with(call.name);
  const auto with_entry = [](const std::shared_ptr<loaded_module>& module) {
    return std::pair{module, module->entries.empty() ? device_function{} : module->entries.front()};
  };
  if (!plain.shares_state()) return with_entry(load(key, std::nullopt, [&] { return plain.code; }));

  std::unique_lock locked{lock_};
  has_any_ = true;
  if (owners_.empty()) {
    const auto first = owner_.modules.get(own_key(key), [&] {
      return std::make_unique<loaded_module>(owner_, plain.code, std::nullopt, nullptr);
    });
    for (const std::string& name : plain.variables) {
      if (const std::optional<address> start = variable_in(first->handle(), name))
        addresses_.emplace(lasting_name(name), *start);
    }
    return with_entry(owners_.emplace_back(first));
  }
  const std::shared_ptr<loaded_module> first = owners_.front();
  locked.unlock();
  if (plain.code.entries.empty()) return {first, {}};
  // The first module has every kernel but the instances of templates.
  if (const auto found = first->find_entry(plain.code.entries.front(), std::nullopt))
    return {first, *found};
  return with_entry(load(key, std::nullopt, [&] { return source.with_shared_variables(call); }));
}

std::shared_ptr<loaded_module> program_variables::load(const digest& key,
                                                       std::optional<std::size_t> block,
                                                       const std::function<machine_code()>& code) {
  // Held from the first look-up until a module that owns variables is on the list.
  std::unique_lock locked{lock_, std::defer_lock};
  std::map<std::string, address> added;
  const auto find = [&](const machine_code::variable& wanted, CUmodule own) {
    if (!locked) locked.lock();
    const std::string name = lasting_name(wanted.name);
    if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
    const std::optional<address> copy =
        wanted.has_copy ? variable_in(own, wanted.name) : std::nullopt;
    if (!copy)
      throw build_error{fmt::format("the device variable '{}' was not found in the program",
                                    users_name(wanted.name))};
    return added[name] = *copy;
  };
  const std::shared_ptr<loaded_module> module = owner_.modules.get(
      has_any_ ? own_key(key) : key,
      [&] { return std::make_unique<loaded_module>(owner_, code(), block, find); });
  if (!added.empty()) owners_.push_back(module);
  addresses_.merge(added);
  return module;
}

std::shared_ptr<loaded_module> program_variables::first_module() {
  const std::scoped_lock locked{lock_};
  return owners_.empty() ? nullptr : owners_.front();
}

symbol& program_variables::symbol_named(const std::string& mangled) {
  const std::scoped_lock locked{lock_};
  const auto known = addresses_.find(lasting_name(mangled));
  if (known == addresses_.end()) {
    throw build_error{fmt::format("no kernel of the program reads '{}'", users_name(mangled))};
  }
  return owners_.front()->symbol_at(known->second);
}

}  // namespace constmem::detail::cuda
