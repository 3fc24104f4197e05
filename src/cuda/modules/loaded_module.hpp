#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuda/compile/machine_code.hpp"
#include "cuda/driver/driver.hpp"
#include "residency/readers.hpp"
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
  int max_threads = 0;
  variant_room room;
  std::optional<bank> arena;

  /// One that the library `owns` may use all the shared memory that there is. An entry's parameter
  /// block has the index `block`.
  static device_function of(context& owner, CUfunction handle, bool owns,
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

  std::vector<device_function> entries;

 private:
  explicit loaded_module(context& owner) : owner_{owner} {}

  context& owner_;
  CUmodule handle_ = nullptr;
};

}  // namespace constmem::detail::cuda
