#include "cuda/modules/context.hpp"

#include <constmem/cuda/usage.hpp>
#include <constmem/error.hpp>

#include "support/process.hpp"
#include "support/settings.hpp"

namespace constmem::detail::cuda {
namespace {

// As cuda/device/arena.cuh declares them: without -rdc, and with it.
constexpr std::array arena_names{"_ZN8constmem6detail5arenaIvEE", "constmem_linked_arena"};

struct context_list {
  std::mutex lock;
  std::map<unsigned long long, context*> by_id;
};

context_list& known() {
  static context_list& once = *new context_list;
  return once;
}

/// The primary context of the current one's device, if it is active.
CUcontext active_primary() {
  constexpr std::string_view doing = "finding the primary context";
  CUdevice ordinal = 0;
  unsigned flags = 0;
  int is_active = 0;
  CUcontext primary = nullptr;
  check(driver().cuCtxGetDevice(&ordinal), doing);
  check(driver().cuDevicePrimaryCtxGetState(ordinal, &flags, &is_active), doing);
  if (is_active == 0) return nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&primary, ordinal), doing);
  check(driver().cuDevicePrimaryCtxRelease(ordinal), doing);
  return primary;
}

}  // namespace

context::context(CUcontext handle, unsigned long long id, bool is_primary)
    : device{handle, id, is_primary}, modules{settings::get().loaded_modules} {}

context& context::current() {
  if (is_forked_child()) throw error{"CUDA cannot be used after fork; start the child with exec"};
  unsigned long long id = 0;
  if (driver().cuCtxGetId(nullptr, &id) != CUDA_SUCCESS) {
    if (!use_runtime_device()) throw error{"this thread has no current CUDA context"};
    check(driver().cuCtxGetId(nullptr, &id), "finding the current context");
  }
  thread_local std::pair<unsigned long long, context*> last;
  if (last.second == nullptr || last.first != id) last = {id, &find_current(id)};
  return *last.second;
}

// The list's lock is never held in the driver, which may call the dynamic loader.
context& context::find_current(unsigned long long id) {
  std::unique_lock locked{known().lock};
  if (const auto found = known().by_id.find(id); found != known().by_id.end())
    return *found->second;
  locked.unlock();

  const relaxed_capture relaxed;
  CUcontext handle = active_primary();
  if (is_green_context()) {
    check(driver().cuCtxPushCurrent(handle), "entering the primary context");
    const std::unique_ptr<CUcontext, decltype(driver().cuCtxPopCurrent)> pop{
        &handle, driver().cuCtxPopCurrent};
    return current();
  }
  CUcontext primary = handle;
  check(driver().cuCtxGetCurrent(&handle), "finding the current context");
  std::unique_ptr<context> made{new context{handle, id, handle == primary}};

  std::vector<context*> lost;
  locked.lock();
  const auto [entry, is_new] = known().by_id.emplace(id, made.get());
  if (!is_new) return *entry->second;
  context& added = *made.release();
  for (auto each = known().by_id.begin(); each != known().by_id.end();) {
    const bool is_lost = each != entry && !each->second->device.is_alive();
    if (is_lost) lost.push_back(each->second);
    each = is_lost ? known().by_id.erase(each) : std::next(each);
  }
  locked.unlock();
  for (context* each : lost) each->device.free_pool(added.device);
  return added;
}

std::vector<context*> context::all() {
  const std::scoped_lock locked{known().lock};
  std::vector<context*> found;
  for (const auto& [id, each] : known().by_id) found.push_back(each);
  return found;
}

std::optional<bank> context::arena_of(CUmodule module) {
  for (const char* name : arena_names) {
    std::size_t bytes = 0;
    if (const std::optional<address> base = variable_in(module, name, &bytes))
      return tables.add_bank(*base, bytes);
  }
  return std::nullopt;
}

symbol& context::symbol_at(const void* variable) {
  if (symbol* found = symbols_.find({variable, variable})) return *found;
  return symbols_.insert({variable, variable},
                         std::make_shared<symbol>(tables, find_symbol(variable)));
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
  symbols_.forget(binary);
  const std::scoped_lock locked{files_lock_};
  const auto removed = file_arenas_.extract(&file);
  if (!removed) return;
  if (const std::optional<bank>& arena = removed.mapped()) tables.remove_bank(arena->base);
}

}  // namespace constmem::detail::cuda

namespace constmem {

usage_report usage() {
  detail::cuda::context& current = detail::cuda::context::current();
  current.find_arenas();
  return current.tables.usage();
}

}  // namespace constmem
