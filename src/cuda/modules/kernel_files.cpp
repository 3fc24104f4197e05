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
    if (!object.empty()) objects_.insert(found ? objects_.begin() : objects_.end(), object);
    return false;
  });
  if (lto_entry_.empty()) {
    throw error{
        "this launch builds code at run time, so its file needs LTO code: add "
        "constmem_enable_baking(<target>) to CMakeLists.txt"};
  }
}

std::shared_ptr<lto_source> kernel_files::source(int architecture,
                                                 std::vector<std::size_t> tables) const {
  digest identity = toolchain_identity().with(lto_entry_);
  for (const std::string_view each : objects_) identity = identity.with(each);
  std::function<lto_code()> make = [objects = objects_, entry = lto_entry_] {
    return lto_code{link_input::object,
                    {objects.begin(), objects.end()},
                    entry,
                    lto_code::floating_point_options(objects.front())};
  };
  // A plugin may be unloaded while a compile is under way.
  if (!stays_loaded_) make = [code = make()]() mutable { return std::move(code); };
  return std::make_shared<lto_source>(identity, true, architecture, std::move(tables),
                                      std::move(make));
}

address kernel_files::find_variable(const machine_code::variable& wanted, CUmodule own) const {
  const std::string lto_id = compilation_id(wanted.name);
  std::vector<std::string> names;
  if (lto_id.empty()) names.push_back(wanted.name);
  for (const std::string& id : ids_) {
    if (lto_id.empty() || path_hash(id) != path_hash(lto_id)) continue;
    names.insert(names.end(), {renamed(wanted.name, id, true), renamed(wanted.name, id, false)});
  }
  for (const std::string& each : names) {
    if (const std::optional<address> found = variable_in(module_, each)) return *found;
  }
  // The file's own compilation dropped it, so nothing else can read or write it.
  if (const std::optional<address> copy =
          wanted.has_copy ? variable_in(own, wanted.name) : std::nullopt)
    return *copy;
  throw build_error{fmt::format("the device variable '{}' was not found in the kernel's module",
                                users_name(wanted.name))};
}

}  // namespace constmem::detail::cuda
