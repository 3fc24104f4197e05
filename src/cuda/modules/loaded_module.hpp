#pragma once

#include <constmem/cuda/kernel_function.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cuda/compile/machine_code.hpp"
#include "cuda/driver/driver.hpp"
#include "residency/symbol.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::cuda {

class context;

CUmodule module_of(CUfunction function);
std::string name_of(CUfunction function);
int attribute_of(CUfunction function, CUfunction_attribute which);
/// None if the module has no such variable.
std::optional<address> variable_in(CUmodule module, const std::string& name,
                                   std::size_t* bytes = nullptr);

/// A loaded `__global__` function and its limits.
struct device_function {
  CUfunction handle = nullptr;
  const void* for_runtime = nullptr;  ///< As in `kernel_function`.
  int max_threads = 0;
  variant_room room;
  std::optional<bank> arena;

  /// One that the library `owns` may use all the shared memory that there is. An entry's parameter
  /// block has the index `block`.
  static device_function of(context& owner, kernel_function function, bool owns,
                            std::optional<std::size_t> block);
};

/// Code that the library built at run time. The context's cache unloads it when nothing holds it.
class loaded_module {
 public:
  /// Gives the address of one of the user's variables, for the module that is being loaded.
  using variable_finder = std::function<address(const machine_code::variable&, CUmodule)>;

  loaded_module(context& owner, const machine_code& code, std::optional<std::size_t> block,
                const variable_finder& find);
  loaded_module(const loaded_module&) = delete;
  loaded_module& operator=(const loaded_module&) = delete;
  ~loaded_module();

  [[nodiscard]] CUmodule handle() const { return handle_; }
  /// None if the module has no such kernel.
  [[nodiscard]] std::optional<device_function> find_entry(const std::string& name,
                                                          std::optional<std::size_t> block) const;
  /// For a `__constant__` variable that lasts as long as this module.
  symbol& symbol_at(address start);

  std::vector<device_function> entries;
  std::vector<symbol*> bound;  ///< Its own copy of each bound symbol; null if it reads none.

 private:
  explicit loaded_module(context& owner) : owner_{owner} {}

  context& owner_;
  // The runtime takes a library's kernels, but not a module's functions.
  CUlibrary library_ = nullptr;
  CUmodule handle_ = nullptr;
  std::mutex symbols_lock_;
  std::map<address, symbol> symbols_;
};

}  // namespace constmem::detail::cuda
