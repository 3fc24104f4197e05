#include "cuda/modules/loaded_module.hpp"

#include <constmem/error.hpp>

#include "cuda/modules/context.hpp"
#include "cuda/ptx/variables.hpp"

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
  // The second is for the name of a function.
  if (status == CUDA_ERROR_NOT_FOUND || status == CUDA_ERROR_INVALID_VALUE) return std::nullopt;
  check(status, "finding a device variable");
  return start;
}

device_function device_function::of(context& owner, kernel_function function, bool owns,
                                    std::optional<std::size_t> block) {
  const relaxed_capture relaxed;
  CUfunction handle = function.for_driver;
  device_function result{
      .handle = handle,
      .for_runtime = function.for_runtime,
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
  constexpr std::string_view doing = "loading a compiled kernel";
  check(driver().cuLibraryLoadData(&library_, code.image.c_str(), nullptr, nullptr, 0, nullptr,
                                   nullptr, 0),
        doing);
  check(driver().cuLibraryGetModule(&handle_, library_), doing);
  for (const std::string& name : code.entries) {
    const std::optional<device_function> found = find_entry(name, block);
    if (!found) raise(CUDA_ERROR_NOT_FOUND, "finding " + name);
    entries.push_back(*found);
  }
  for (const std::string& name : code.symbols) {
    const std::optional<address> start = name.empty() ? std::nullopt : variable_in(handle_, name);
    bound.push_back(start ? &symbol_at(*start) : nullptr);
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
  if (library_ == nullptr) return;
  // This spares every launch a fence, and it follows a load, which has just waited in the same way.
  try {
    owner_.device.wait_for_all();
    if (const std::optional<bank> arena =
            handle_ == nullptr ? std::nullopt : owner_.arena_of(handle_))
      owner_.tables.remove_bank(arena->base);
  } catch (...) {
    return;  // Better kept than unloaded under a kernel.
  }
  const relaxed_capture relaxed;
  driver().cuLibraryUnload(library_);
}

std::optional<device_function> loaded_module::find_entry(const std::string& name,
                                                         std::optional<std::size_t> block) const {
  const relaxed_capture relaxed;
  const gpu::own_context entered{owner_.device};
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  if (driver().cuLibraryGetKernel(&kernel, library_, name.c_str()) != CUDA_SUCCESS)
    return std::nullopt;
  check(driver().cuKernelGetFunction(&function, kernel), "loading " + name);
  return device_function::of(owner_, {kernel, function}, true, block);
}

symbol& loaded_module::symbol_at(address start) {
  const std::scoped_lock locked{symbols_lock_};
  return symbols_.try_emplace(start, owner_.tables, start).first->second;
}

}  // namespace constmem::detail::cuda
