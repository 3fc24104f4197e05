#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "cache/memory_cache.hpp"
#include "cuda/driver/gpu.hpp"
#include "cuda/driver/trial_timer.hpp"
#include "cuda/modules/address_cache.hpp"
#include "cuda/modules/loaded_module.hpp"
#include "residency/residency.hpp"
#include "residency/symbol.hpp"

namespace constmem::detail::cuda {

class kernel;

/// All that the library keeps for one CUDA context and its green ones. Never destroyed: tables may
/// outlive anything.
class context {
 public:
  /// The thread's current context, or else its runtime device's.
  static context& current();
  /// Every context that has been used, and is not known to be gone.
  static std::vector<context*> all();

  /// The arena of a module, if it has one.
  std::optional<bank> arena_of(CUmodule module);
  /// Finds the arena of every loaded file, so that leases reach them all.
  void find_arenas();
  void forget_file(const source_file& file) noexcept;
  /// Of the `__constant__` variable with this host address.
  symbol& symbol_at(const void* variable);

  /// Makes a context current for a while, and puts the caller's back.
  class scope {
   public:
    explicit scope(context& wanted) {
      if (!wanted.device.is_current()) entered_.emplace(wanted.device);
    }

   private:
    std::optional<gpu::own_context> entered_;
  };

  gpu device;
  residency tables{device};
  timer_pool timers{device};
  address_cache<kernel> kernels;
  memory_cache<loaded_module> modules;
  std::atomic<int> leases{0};

 private:
  context(CUcontext handle, unsigned long long id, bool is_primary);
  static context& find_current(unsigned long long id);

  address_cache<symbol> symbols_;
  std::mutex files_lock_;
  std::map<const source_file*, std::optional<bank>> file_arenas_;
  std::atomic<std::uint64_t> files_seen_{0};
};

}  // namespace constmem::detail::cuda
