#pragma once

// CUDA source that is compiled at run time. Needs neither nvcc nor the CUDA runtime.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/from_device.hpp>
#include <constmem/cuda/jit_options.hpp>
#include <constmem/cuda/usage.hpp>
#include <constmem/detail/parameter.hpp>
#include <constmem/placements.hpp>
#include <constmem/table.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace constmem {
namespace detail::cuda {
class jit_function;
}  // namespace detail::cuda

namespace jit {

/// One function of a program. It is compiled at its first launch. Copies are cheap and share that.
class CONSTMEM_API kernel {
 public:
  using launches_itself = void;

  struct signature {
    std::vector<detail::parameter> parameters;
    std::vector<detail::parameter> symbols;
  };

  // These two are for bindings to other languages.

  /// In the current context, and with the types of these variables.
  [[nodiscard]] signature describe(const std::vector<std::string>& symbols) const;
  kernel_function submit(const launch_config& config,
                         const detail::launch_description& launch) const;

 private:
  friend class program;
  explicit kernel(std::shared_ptr<detail::cuda::jit_function> function)
      : function_{std::move(function)} {}

  std::shared_ptr<detail::cuda::jit_function> function_;
};

/// Source for NVRTC. Its `__device__` and `__global__` functions take tables as spans, mdspans,
/// const pointers or const references, in any place.
class CONSTMEM_API program {
 public:
  explicit program(std::string_view source, jit::options options = {});

  /// The file's folder is searched for includes. Throws if the file cannot be read.
  static program from_file(const std::string& path, jit::options options = {});

  /// `name` is C++, such as "filters::blur<float, 3>". `limits` replaces `__launch_bounds__`.
  [[nodiscard]] jit::kernel kernel(const std::string& name, bounds limits = {}) const;

 private:
  program(std::string_view source, jit::options options, const std::string& file_name);

  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace jit

namespace detail {

/// The host cannot see the parameters of run-time source, so the library converts and checks.
template <class List, class Argument>
void add_as_is([[maybe_unused]] List& list, [[maybe_unused]] const Argument& argument) {
  if constexpr (is_table<Argument>) {
    static_assert(is_for_cuda<Argument>());
    list.add_table(type_of<Argument>(), argument);
  } else if constexpr (!is_bound<Argument>) {
    using value = value_type_of<Argument>;
    static_assert(std::is_trivially_copyable_v<value> && !std::is_array_v<value>,
                  "constmem: an ordinary argument is copied as bytes; make this one a table");
    list.add(type_of<Argument>(), &detail::value_of(argument),
             sizeof(value));  // NOLINT(bugprone-sizeof-expression)
  }
}

template <class... Arguments>
kernel_function submit_source(launch_mode mode, const jit::kernel& kernel,
                              const launch_config& config, const Arguments&... arguments) {
  argument_list<sizeof...(Arguments), count_tables<Arguments...>() + count_symbols<Arguments...>()>
      list;
  (add_as_is(list, arguments), ...);
  (add_if_bound(list, arguments), ...);
  return kernel.submit(config, list.describe(mode));
}

}  // namespace detail

template <class... Arguments>
void launch(const jit::kernel& kernel, const launch_config& config, const Arguments&... arguments) {
  detail::submit_source(detail::launch_mode::launch, kernel, config, arguments...);
}

/// Compiles and loads all that the same `launch` would wait for, and returns the function that it
/// would run.
template <class... Arguments>
kernel_function prepare(const jit::kernel& kernel, const launch_config& config,
                        const Arguments&... arguments) {
  return detail::submit_source(detail::launch_mode::prepare, kernel, config, arguments...);
}

/// As `launch`, but repeats it until the choice is made. For kernels that may be run many times.
template <class... Arguments>
void tune(const jit::kernel& kernel, const launch_config& config, const Arguments&... arguments) {
  detail::submit_source(detail::launch_mode::tune, kernel, config, arguments...);
}

}  // namespace constmem
