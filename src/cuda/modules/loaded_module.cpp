#include "cuda/modules/loaded_module.hpp"

#include <constmem/error.hpp>

#include "cuda/compile/ptx_variables.hpp"
#include "cuda/modules/context.hpp"

namespace constmem::detail::cuda {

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

int attribute_of(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, which, function), "reading a kernel's attributes");
  return value;
}

std::optional<address> variable_in(CUmodule module, const std::string& name, std::size_t* bytes) {
  const relaxed_capture relaxed;
  CUdeviceptr start = 0;
  const CUresult status = driver().cuModuleGetGlobal(&start, bytes, module, name.c_str());
  if (status == CUDA_ERROR_NOT_FOUND) return std::nullopt;
  check(status, "finding a device variable");
  return start;
}

device_function device_function::of(context& owner, CUfunction handle, bool owns,
                                    std::optional<std::size_t> block) {
  const relaxed_capture relaxed;
  device_function result{
      .handle = handle,
      .max_threads = attribute_of(handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .room = {.shared = ~std::size_t{0}},
      .arena = owner.arena_of(module_of(handle))};
  // With no arena, the kernel never reads its constant tables.
  result.room.arena = result.arena ? result.arena->bytes : constant_bank_bytes;
  if (std::size_t offset = 0; block) {
    check(driver().cuFuncGetParamInfo(handle, *block, &offset, &result.room.parameter),
          "reading a kernel's parameters");
  }
  if (!owns) return result;
  const auto fixed =
      static_cast<std::size_t>(attribute_of(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  result.room.shared = owner.device.properties().shared_bytes - fixed;
  check(driver().cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(result.room.shared)),
        "raising a kernel's shared memory limit");
  return result;
}

// Delegating makes the destructor run if the body throws.
loaded_module::loaded_module(context& owner, const machine_code& code,
                             std::optional<std::size_t> block, const variable_finder& find)
    : loaded_module{owner} {
  const relaxed_capture relaxed;
  const gpu::own_context entered{owner.device};
  check(driver().cuModuleLoadData(&handle_, code.image.c_str()), "loading a compiled kernel");
  entries.reserve(code.entries.size());
  for (const std::string& name : code.entries) {
    CUfunction function = nullptr;
    check(driver().cuModuleGetFunction(&function, handle_, name.c_str()), "finding " + name);
    entries.push_back(device_function::of(owner, function, true, block));
  }
  std::vector<address> addresses;
  for (const machine_code::variable& each : code.variables)
    addresses.push_back(find(each, handle_));
  if (const std::optional<address> list =
          addresses.empty() ? std::nullopt : variable_in(handle_, address_list_name)) {
    owner.device.upload(device::now, *list, std::as_bytes(std::span{addresses}));
  }
}

loaded_module::~loaded_module() {
  if (handle_ == nullptr) return;
  // This spares every launch a fence, and it follows a load, which has just waited in the same way.
  try {
    owner_.device.wait_for_all();
    if (const std::optional<bank> arena = owner_.arena_of(handle_))
      owner_.tables.remove_bank(arena->base);
  } catch (...) {
    return;  // Better kept than unloaded under a kernel.
  }
  const relaxed_capture relaxed;
  driver().cuModuleUnload(handle_);
}

}  // namespace constmem::detail::cuda
