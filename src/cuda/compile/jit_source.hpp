#pragma once

#include <constmem/cuda/detail/variant_plan.hpp>
#include <constmem/cuda/jit_options.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda/compile/lto_source.hpp"
#include "cuda/compile/signature.hpp"

namespace constmem::detail::cuda {

/// A program's source compiled as it stands, and what that shows about one of its functions.
struct jit_function_code {
  std::vector<parameter> parameters;
  /// With the function as its one entry, if it is `__global__`; else with none.
  machine_code code;
  std::vector<std::string> variables;  ///< The user's, which this code defines.
  std::string ptx;                     ///< Kept only if it shares state.
  std::string bounds;                  ///< The kernel's PTX directives for `__launch_bounds__`.
  std::string clusters;                ///< The same for `__cluster_dims__`.

  std::vector<parameter> symbol_types = {};  ///< Of the variables that the launch binds.
  std::vector<std::string> symbols = {};     ///< Their mangled names.
  bool shares_functions = false;             ///< Their addresses, with other kernels.
  bool uses_tensor_maps = false;

  /// If not, it may run in a module of its own.
  [[nodiscard]] bool shares_state() const { return !variables.empty() || shares_functions; }

  void transfer(archive& bytes) {
    bytes(parameters, code, variables, ptx, bounds, clusters, symbol_types, symbols,
          shares_functions, uses_tensor_maps);
  }
};

/// One function of a program, and the arguments that an entry passes to it.
struct jit_call {
  std::string name;
  constmem::bounds limits;
  std::vector<argument_type> arguments;  ///< From `match_arguments`.
  int architecture = 0;
  jit_function_code plain;
};

/// A `jit::program`'s text, and the ways from it to machine code. Needs no GPU.
class jit_source {
 public:
  jit_source(std::string_view text, jit::options options, std::string file_name);

  /// Of the text, its includes and its options.
  [[nodiscard]] const digest& identity() const { return identity_; }
  /// False if the source includes files that its identity cannot cover.
  [[nodiscard]] bool is_cacheable() const { return cacheable_; }
  [[nodiscard]] const toolkit& tools() const { return *tools_; }
  /// Covers all that the call's entries depend on.
  [[nodiscard]] digest key(const jit_call& call) const;

  // These go through the disk cache.

  [[nodiscard]] jit_function_code compile_plain(const std::string& name, int architecture,
                                                const std::vector<std::string>& symbols = {}) const;
  /// The same kernel for a program whose variables another module already holds.
  [[nodiscard]] machine_code with_shared_variables(const jit_call& call) const;
  /// One entry for each variant of `plan_entry`.
  [[nodiscard]] machine_code compile_entries(const jit_call& call) const;
  [[nodiscard]] lto_code compile_lto(const jit_call& call) const;

 private:
  [[nodiscard]] compiled compile_with(std::string_view prelude, std::vector<std::string> names,
                                      int architecture,
                                      std::vector<std::string> more_options = {}) const;
  /// With the light span, if that is enough.
  [[nodiscard]] compiled compile_quickly(nvrtc_job job) const;
  [[nodiscard]] machine_code edit(const jit_call& call, compiled result,
                                  const std::string& directives) const;
  template <class Build>
  auto cached(const digest& key, Build build) const;
  [[nodiscard]] std::optional<digest> read_identity() const;

  std::string text_;
  jit::options options_;
  std::string file_name_;
  const toolkit* tools_;
  digest identity_;
  bool cacheable_ = false;
};

/// The library's headers that run-time source may include. The build writes their text.
std::span<const std::pair<const char*, const char*>> embedded_headers();

}  // namespace constmem::detail::cuda
