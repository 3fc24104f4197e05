#include "cuda/modules/kernel.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "cache/disk_cache.hpp"
#include "cuda/modules/context.hpp"
#include "support/trace.hpp"

namespace constmem::detail::cuda {
namespace {

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, which, function), "reading a kernel's attributes");
  return value;
}

}  // namespace

CUmodule module_of(CUfunction function) {
  CUmodule module = nullptr;
  check(driver().cuFuncGetModule(&module, function), "finding a kernel's module");
  return module;
}

std::string name_of(CUfunction function) {
  const char* name = nullptr;
  check(driver().cuFuncGetName(&name, function), "reading a kernel's name");
  return name;
}

device_function device_function::of(context& owner, CUfunction handle, bool is_entry) {
  const relaxed_capture relaxed;
  device_function result{.handle = handle,
                         .max_threads = attribute(handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                         .room = {.shared = ~std::size_t{0}},
                         .arena = owner.arena_of(module_of(handle))};
  // With no arena, the kernel never reads its constant tables.
  result.room.arena = result.arena ? result.arena->bytes : constant_bank_bytes;
  if (!is_entry) return result;

  std::size_t offset = 0;
  check(driver().cuFuncGetParamInfo(handle, 0, &offset, &result.room.parameter),
        "reading a kernel's parameters");
  const auto fixed =
      static_cast<std::size_t>(attribute(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  result.room.shared = owner.device.properties().shared_bytes - fixed;
  check(driver().cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(result.room.shared)),
        "raising a kernel's shared memory limit");
  return result;
}

std::string machine_code::serialize() const {
  return fmt::format("{}\n{}\n", fmt::join(entries, " "), fmt::join(static_extents, " ")) + cubin;
}

machine_code machine_code::parse(std::string_view serialized) {
  const auto next_line = [&] {
    std::istringstream line{std::string{serialized.substr(0, serialized.find('\n'))}};
    serialized.remove_prefix(line.view().size() + 1);
    return line;
  };
  std::istringstream names = next_line();
  std::istringstream extents = next_line();
  return {std::string{serialized},
          {std::istream_iterator<std::string>{names}, {}},
          {std::istream_iterator<long long>{extents}, {}}};
}

// Delegating makes the destructor run if the body throws.
loaded_module::loaded_module(context& owner, const machine_code& code) : loaded_module{owner} {
  const relaxed_capture relaxed;
  check(driver().cuModuleLoadData(&handle_, code.cubin.data()), "loading a compiled kernel");
  static_extents = code.static_extents;
  entries.reserve(code.entries.size());
  for (const std::string& name : code.entries) {
    CUfunction function = nullptr;
    check(driver().cuModuleGetFunction(&function, handle_, name.c_str()), "finding " + name);
    entries.push_back(device_function::of(owner, function, true));
  }
}

loaded_module::~loaded_module() {
  if (handle_ == nullptr) return;
  // This spares every launch a fence, and it follows a load, which has just waited in the same way.
  try {
    owner_.device.wait_for_all();
  } catch (const error&) {
    return;  // Better kept than unloaded under a kernel.
  }
  const relaxed_capture relaxed;
  for (const device_function& each : entries) {
    if (each.arena) owner_.tables.remove_bank(each.arena->base);
  }
  driver().cuModuleUnload(handle_);
}

std::shared_ptr<loaded_module> loaded_module::get(context& owner, const digest& key,
                                                  bool persistent,
                                                  const std::function<machine_code()>& build) {
  const auto make = [&] {
    const auto serialized = [&] {
      const trace_range traced{"constmem bake"};
      return build().serialize();
    };
    return std::make_unique<loaded_module>(
        owner, machine_code::parse(persistent ? disk_cache::shared().load_or_build(key, serialized)
                                              : serialized()));
  };
  return owner.modules.get(
      key, make, [&](const loaded_module& each) { return owner.tables.is_idle(each.graphs); });
}

void kernel::start_tuning(context& owner, const digest& identity) {
  if (variants.front().plan.candidate == variants.back().plan.candidate) return;
  placement.emplace(tuner::subject{name, owner.device.properties().name, identity,
                                   set_of<place::constant, place::parameter, place::baked>});
}

bool bakes(const variant_plan& plan) {
  for (int table = 0; table < max_tables; ++table) {
    if (place_of(plan.places, table) == place::baked) return true;
  }
  return false;
}

}  // namespace constmem::detail::cuda
