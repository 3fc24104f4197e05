#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cuda/compile/link_job.hpp"
#include "cuda/compile/machine_code.hpp"
#include "cuda/compile/toolkit.hpp"
#include "cuda/ptx/flow.hpp"
#include "cuda/ptx/variables.hpp"

namespace constmem::detail::cuda {

/// The LTO code of one kernel.
struct lto_code {
  link_input::kind type = link_input::object;
  std::vector<std::string> inputs = {};
  std::string entry = {};
  std::vector<std::string> options = {};  ///< For nvJitLink, which inherits none from the code.
  std::string directives = {};            ///< PTX that goes after the entry's parameters.
  bool has_hooks = true;                  ///< If not, it is the user's own `__global__` function.

  /// Each name in the object. Among them are its kernels and variables, in order to register them.
  static std::vector<std::string_view> names_in(std::string_view object);
  /// The name in this object of the entry that another compilation calls `mangled`, if it has it.
  static std::optional<std::string> find_entry(std::string_view object, std::string_view mangled);
  static std::vector<std::string> floating_point_options(std::string_view object);

  void transfer(archive& bytes) { bytes(type, inputs, entry, options, directives, has_hooks); }
};

/// Builds the candidates of one entry from its LTO code. Needs no GPU, and is safe under threads.
class lto_source {
 public:
  struct subject {
    const toolkit* tools;
    digest identity;  ///< Covers all that `make` depends on.
    bool is_cacheable;
    int architecture;
    std::vector<std::size_t> tables;        ///< The positions of the entry's tables.
    std::vector<std::string> symbols = {};  ///< The variable of each `bind`, mangled.
  };

  lto_source(subject about, std::function<lto_code()> make);

  [[nodiscard]] const digest& identity() const { return about_.identity; }
  [[nodiscard]] bool is_cacheable() const { return about_.is_cacheable; }

  /// Throws `build_error`, also if the kernel may not be right with a moved table.
  machine_code build(const link_job& job);
  /// The same up to the PTX.
  machine_code fold(const link_job& job);

 private:
  /// What the kernel may do, whatever is compiled in.
  struct inspection {
    std::map<std::size_t, table_use> uses = {};  ///< By the position of the table.
    bool has_local_statics = false;
  };
  struct optimisation {
    bool is_off = false;
    bool keeps_other_kernels = false;
    bool unrolls = false;
    bool folds_loads = false;  ///< Values will be put into the PTX afterwards.
    bool keeps_local_statics = false;
  };

  const lto_code& code();
  const inspection& inspect();
  void refuse_mutable_statics();
  std::string link_candidate(const link_job& job);
  std::string link_with(const std::string& hooks, optimisation wanted);
  std::string fold_symbols(const link_job& job, const std::string& text, machine_code& result,
                           own_variables& own);

  subject about_;
  std::function<lto_code()> make_;

  std::recursive_mutex lock_;  // For those that are made at first use.
  std::optional<lto_code> code_;
  std::optional<inspection> inspection_;
  std::map<bool, std::string> without_hooks_;  // PTX, by how far it is unrolled.
};

}  // namespace constmem::detail::cuda
