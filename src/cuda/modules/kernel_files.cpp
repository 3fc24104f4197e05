#include "cuda/modules/kernel_files.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include "cuda/modules/files.hpp"
#include "cuda/modules/loaded_module.hpp"

namespace constmem::detail::cuda {

kernel_files::kernel_files(CUfunction entry, const void* binary)
    : module_{module_of(entry)}, stays_loaded_{is_main_program(binary)} {
  const std::string mangled = name_of(entry);
  const relaxed_capture relaxed;
  visit_files(binary, [&](const source_file& file) {
    if (binary_of(&file) != binary) return true;
    const std::string_view object{file.lto_begin, file.lto_end};
    const std::optional<std::string> found =
        lto_entry_.empty() ? lto_code::find_entry(object, mangled) : std::nullopt;
    CUfunction anchor = nullptr;
    // Looking at another file's anchor would load its module, so that is left to -rdc, where it is
    // this one.
    if (!found && !file.is_relocatable) return false;
    if (file.find_function(&anchor, file.anchor) != cudaSuccess || module_of(anchor) != module_)
      return false;
    ids_.push_back(compilation_id(name_of(anchor)));
    if (found) lto_entry_ = *found;
    if (found) tools_ = &toolkit::for_lto(file.toolkit_version, file.toolkit_root);
    if (!object.empty()) objects_.insert(found ? objects_.begin() : objects_.end(), object);
    return false;
  });
  if (lto_entry_.empty()) {
    throw error{
        "this launch builds code at run time, so its file needs LTO code: add "
        "constmem_enable_baking(<target>) to CMakeLists.txt"};
  }
}

std::shared_ptr<lto_source> kernel_files::source(int architecture, std::vector<std::size_t> tables,
                                                 std::span<const void* const> symbols,
                                                 bool has_hooks) const {
  std::vector<std::string> names;
  for (const void* each : symbols) names.push_back(lto_name_of(each));
  digest identity = tools_->identity().with(lto_entry_);
  for (const std::string& each : names) identity = identity.with(each);
  for (const std::string_view each : objects_) identity = identity.with(each);
  std::function<lto_code()> make = [objects = objects_, entry = lto_entry_, has_hooks] {
    return lto_code{link_input::object,
                    {objects.begin(), objects.end()},
                    entry,
                    lto_code::floating_point_options(objects.front()),
                    {},
                    has_hooks};
  };
  // A plugin may be unloaded while a compile is under way.
  if (!stays_loaded_) make = [code = make()]() mutable { return std::move(code); };
  return std::make_shared<lto_source>(lto_source::subject{tools_, identity, true, architecture,
                                                          std::move(tables), std::move(names)},
                                      std::move(make));
}

std::optional<address> kernel_files::in_module(const std::string& lto_name) const {
  const std::string lto_id = compilation_id(lto_name);
  if (lto_id.empty()) return variable_in(module_, lto_name);
  for (const std::string& id : ids_) {
    if (path_hash(id) != path_hash(lto_id)) continue;
    for (const bool with_prefix : {true, false}) {
      if (const auto found = variable_in(module_, renamed(lto_name, id, with_prefix))) return found;
    }
  }
  return std::nullopt;
}

// The runtime does not give a variable's name, so each name in the objects is tried.
std::string kernel_files::lto_name_of(const void* symbol) const {
  const address wanted = find_symbol(symbol);
  std::string found;
  for (const std::string_view object : objects_) {
    for (const std::string_view each : lto_code::names_in(object)) {
      // The host's stand-in for a static variable may have the name that it has without -rdc.
      if (each.size() > found.size() && in_module(std::string{each}) == wanted) found = each;
    }
  }
  return found;
}

address kernel_files::find_variable(const machine_code::variable& wanted, CUmodule own) const {
  if (const std::optional<address> found = in_module(wanted.name)) return *found;
  // The file's own compilation dropped it, so nothing else can read or write it.
  if (const std::optional<address> copy =
          wanted.has_copy ? variable_in(own, wanted.name) : std::nullopt)
    return *copy;
  throw build_error{fmt::format("the device variable '{}' was not found in the kernel's module",
                                users_name(wanted.name))};
}

}  // namespace constmem::detail::cuda
