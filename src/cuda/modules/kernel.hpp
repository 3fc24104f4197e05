#pragma once

#include <constmem/cuda/detail/launch_request.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda/driver/driver.hpp"
#include "residency/readers.hpp"
#include "tuning/launch_layout.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::cuda {

class context;

CUmodule module_of(CUfunction function);
std::string name_of(CUfunction function);

/// A loaded `__global__` function and its limits.
struct device_function {
  CUfunction handle = nullptr;
  int max_threads = 0;
  variant_room room;
  std::optional<bank> arena;

  /// An entry has a parameter block, and may stage tables in all the shared memory that there is.
  static device_function of(context& owner, CUfunction handle, bool is_entry);
};

/// Machine code, and the mangled names of its entries.
struct machine_code {
  std::string cubin;
  std::vector<std::string> entries;
  std::vector<long long> static_extents;  ///< Of run-time source; see `static_extents_name`.

  [[nodiscard]] std::string serialize() const;
  static machine_code parse(std::string_view serialized);
};

/// Code that the library built at run time. The context's cache unloads it when nothing needs it.
class loaded_module {
 public:
  loaded_module(context& owner, const machine_code& code);
  loaded_module(const loaded_module&) = delete;
  loaded_module& operator=(const loaded_module&) = delete;
  ~loaded_module();

  /// From memory, else from disk if `persistent`, else from `build`.
  static std::shared_ptr<loaded_module> get(context& owner, const digest& key, bool persistent,
                                            const std::function<machine_code()>& build);

  std::vector<device_function> entries;
  std::vector<long long> static_extents;
  readers graphs;

 private:
  explicit loaded_module(context& owner) : owner_{owner} {}

  context& owner_;
  CUmodule handle_ = nullptr;
};

/// One function of the user's in one context, with a variant for each place that it may use.
class kernel {
 public:
  struct variant {
    variant_plan plan;
    device_function function;  ///< If `resolve` gives another, only a guess at its limits.
  };

  struct runnable {
    const device_function* function;
    std::shared_ptr<loaded_module> module;
  };

  virtual ~kernel() = default;

  /// The code for this variant and these values. It may have to be built or loaded first.
  virtual runnable resolve(std::size_t index, std::span<const table_values> /*tables*/) {
    return {&variants[index].function, nullptr};
  }

  /// Sets up automatic placement, if the variants leave a choice.
  void start_tuning(context& owner, const digest& identity);

  std::string name;
  bool is_entry = true;
  std::vector<variant> variants;
  std::optional<tuner> placement;
};

bool bakes(const variant_plan& plan);

/// Chooses a variant and launches it.
void launch(context& owner, kernel& target, const launch_request& request);

}  // namespace constmem::detail::cuda
