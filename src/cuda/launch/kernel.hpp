#pragma once

#include <constmem/cuda/config.hpp>
#include <constmem/cuda/detail/variant_plan.hpp>
#include <constmem/cuda/device/signature.cuh>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda/compile/lto_source.hpp"
#include "cuda/modules/loaded_module.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::cuda {

/// Loaded code for one way to place a launch's tables.
struct runnable : kernel_code {
  device_function function;
  place_list places{};
  bool is_entry = true;  ///< If not, it is the user's own kernel, and takes its tables as views.
  bool owns_shared = false;
  std::shared_ptr<loaded_module> module;  ///< Null for code that nvcc compiled.
};

/// One function of the user's, with one list of argument types, in one context.
class kernel {
 public:
  explicit kernel(context& on) : owner{on} {}
  kernel(const kernel&) = delete;
  kernel& operator=(const kernel&) = delete;
  virtual ~kernel() = default;

  /// The code of a candidate that is built from `source`, from the context's cache or else now.
  runnable get_linked(const candidate& wanted, const described_launch& launch);
  /// The same, for the selector to fetch, compile and load.
  std::shared_ptr<kernel_code> start_linked(const candidate& wanted,
                                            const described_launch& launch);

  /// Loads code that shares the user's variables, or finds it in the context's cache.
  virtual std::shared_ptr<loaded_module> load(const digest& key,
                                              const std::function<machine_code()>& code) = 0;
  /// The user's own variable, which code that is compiled ahead reads.
  virtual symbol& symbol_at(const void* variable) = 0;

  /// Where the parameter block of linked code is, if that is an entry.
  [[nodiscard]] std::optional<std::size_t> block_index() const {
    // An entry takes each argument and its pointer, then the function, and then the block.
    return links_entries ? std::optional{2 * views.size() + 1} : std::nullopt;
  }

  context& owner;
  std::string name;
  std::vector<view_layout> views;  ///< One for each of the user's parameters.
  std::vector<runnable> variants;  ///< Those that are compiled ahead, safest first.
  std::shared_ptr<lto_source> source;
  bool links_entries = true;                 ///< If not, `source` is that of the user's own kernel.
  std::shared_ptr<loaded_module> variables;  ///< Holds those of run-time source.
  std::unique_ptr<selector> choices;         ///< Null if there is nothing to choose or build.

 protected:
  /// Makes `choices`, if the launch needs it. `identity` changes whenever the code may have.
  void start_choosing(const entry_plan& plan, const described_launch& launch,
                      const digest& identity);
};

/// The description, with the launch's grid.
described_launch with_grid(const launch_description& launch, const launch_config& config);
/// The types of the arguments that the user's function receives.
std::vector<argument_type> passed_types(const described_launch& launch);
/// The plan for those, and for the symbols that the launch binds.
entry_plan plan_for(std::vector<argument_type> passed, const described_launch& launch);
std::vector<std::size_t> table_positions(std::span<const argument_type> types);

/// Launches, prepares or tunes. Only `prepare` has a result.
kernel_function launch(kernel& target, const launch_config& config,
                       const described_launch& described);

}  // namespace constmem::detail::cuda
