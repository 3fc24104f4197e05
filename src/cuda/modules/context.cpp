#include "cuda/modules/context.hpp"

#include <constmem/cuda/usage.hpp>
#include <constmem/error.hpp>

#include "support/process.hpp"
#include "support/settings.hpp"

namespace constmem::detail::cuda {
namespace {

// As detail/arena.cuh declares them: without -rdc, and with it.
constexpr std::array arena_names{"_ZN8constmem6detail5arenaIvEE", "constmem_linked_arena"};

struct context_list {
  std::mutex lock;
  std::map<CUcontext, context*> by_handle;
};

context_list& known() {
  static context_list& once = *new context_list;
  return once;
}

}  // namespace

context::context(CUcontext handle, unsigned long long id)
    : device{handle, id}, modules{settings::get().loaded_modules} {}

context& context::current() {
  if (is_forked_child()) throw error{"CUDA cannot be used after fork; start the child with exec"};
  unsigned long long id = 0;
  if (driver().cuCtxGetId(nullptr, &id) != CUDA_SUCCESS) {
    if (!use_runtime_device()) throw error{"this thread has no current CUDA context"};
    check(driver().cuCtxGetId(nullptr, &id), "finding the current context");
  }
  thread_local context* last = nullptr;
  if (last == nullptr || last->device.id() != id) {
    CUcontext handle = nullptr;
    check(driver().cuCtxGetCurrent(&handle), "finding the current context");
    last = &find(handle, id);
  }
  return *last;
}

context& context::find(CUcontext handle, unsigned long long id) {
  const std::scoped_lock locked{known().lock};
  context*& slot = known().by_handle[handle];
  if (slot != nullptr && slot->device.id() == id) return *slot;
  auto* made = new context{handle, id};
  // A known handle with a new id: the device was reset, or the old context destroyed.
  if (slot != nullptr) slot->device.free_all(made->device);
  return *(slot = made);
}

std::vector<context*> context::all() {
  const std::scoped_lock locked{known().lock};
  std::vector<context*> found;
  for (const auto& [handle, each] : known().by_handle) {
    if (each != nullptr) found.push_back(each);
  }
  return found;
}

std::optional<bank> context::arena_of(CUmodule module) {
  const relaxed_capture relaxed;
  for (const char* name : arena_names) {
    CUdeviceptr base = 0;
    std::size_t bytes = 0;
    const CUresult status = driver().cuModuleGetGlobal(&base, &bytes, module, name);
    if (status == CUDA_ERROR_NOT_FOUND) continue;
    check(status, "finding a module's arena");
    return tables.add_bank(base, bytes);
  }
  return std::nullopt;
}

void context::find_arenas() {
  const std::uint64_t generation = file_generation();
  if (files_seen_ == generation) return;
  const relaxed_capture relaxed;
  bool complete = true;
  visit_files(nullptr, [&](const source_file& file) {
    if (const std::scoped_lock locked{files_lock_}; file_arenas_.contains(&file)) return false;
    CUfunction anchor = nullptr;
    const cudaError_t status = file.find_function(&anchor, file.anchor);
    // No kernel of a file for another GPU can run. One that is still loading is tried again.
    if (status != cudaSuccess && status != cudaErrorNoKernelImageForDevice) {
      complete = false;
      return false;
    }
    const std::optional<bank> arena =
        status == cudaSuccess ? arena_of(module_of(anchor)) : std::nullopt;
    const std::scoped_lock locked{files_lock_};
    file_arenas_.emplace(&file, arena);
    return false;
  });
  if (complete) files_seen_ = generation;
}

void context::forget_file(const source_file& file) noexcept {
  const void* binary = binary_of(&file);
  kernels.forget(binary);
  symbols.forget(binary);
  const std::scoped_lock locked{files_lock_};
  const auto removed = file_arenas_.extract(&file);
  if (!removed) return;
  if (const std::optional<bank>& arena = removed.mapped()) tables.remove_bank(arena->base);
}

context::scope::scope(context& wanted) : pushed_{!wanted.device.is_current()} {
  if (!pushed_) return;
  if (!wanted.device.is_alive()) throw error{"the device was reset, or its context destroyed"};
  check(driver().cuCtxPushCurrent(wanted.device.handle()), "entering a context");
}

context::scope::~scope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace constmem::detail::cuda

namespace constmem {

usage_report usage() {
  detail::cuda::context& current = detail::cuda::context::current();
  current.find_arenas();
  return current.tables.usage();
}

}  // namespace constmem
