#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/compile/jit_source.hpp"
#include "cuda/modules/loaded_module.hpp"

namespace constmem::detail::cuda {

/// The device variables of one `jit::program` in one context. Each belongs to the first module that
/// defines it, and the program's other modules are given its address. Safe under threads.
class program_variables {
 public:
  explicit program_variables(context& owner) : owner_{owner} {}

  /// The module with the call's function as it stands, and that function if it is a kernel.
  std::pair<std::shared_ptr<loaded_module>, device_function> load_plain(const jit_source& source,
                                                                        const jit_call& call);

  /// Loads other code of the program, or finds it in the context's cache.
  std::shared_ptr<loaded_module> load(const digest& key, std::optional<std::size_t> block,
                                      const std::function<machine_code()>& code);

  /// The one that holds most of the variables; null if there are none.
  std::shared_ptr<loaded_module> first_module();
  symbol& symbol_named(const std::string& mangled);

 private:
  [[nodiscard]] digest own_key(const digest& key) const { return {key.low ^ serial_, key.high}; }

  static inline std::atomic<std::uint64_t> made{0};
  context& owner_;
  std::uint64_t serial_ = ++made;
  std::atomic<bool> has_any_{false};  // Until then, equal programs can share their modules.

  std::recursive_mutex lock_;
  std::map<std::string, address> addresses_;  // By `lasting_name`.
  std::vector<std::shared_ptr<loaded_module>> owners_;
};

}  // namespace constmem::detail::cuda
