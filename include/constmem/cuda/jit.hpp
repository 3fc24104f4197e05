#pragma once

// CUDA source that is compiled at run time. Needs neither nvcc nor the CUDA runtime.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/from_device.hpp>
#include <constmem/cuda/jit_options.hpp>
#include <constmem/cuda/usage.hpp>
#include <constmem/detail/jit_argument.hpp>
#include <constmem/placements.hpp>
#include <constmem/table.hpp>

#include <memory>
#include <span>
#include <string>

namespace constmem {
namespace detail::cuda {
class jit_function;
}  // namespace detail::cuda

namespace jit {

/// One function of a program. It is compiled at its first launch. Copies are cheap and share that.
class kernel {
 public:
  using launches_itself = void;

  template <class... Arguments>
  void submit(bool prepare_only, const launch_config& config, const Arguments&... arguments) const {
    static constexpr detail::jit_argument described[] = {detail::describe<Arguments>()..., {}};
    detail::argument_list<Arguments...> list;
    (detail::add_as_is(list, arguments), ...);
    const char no_function = 0;
    run({described, sizeof...(Arguments)}, list.request(config, &no_function, prepare_only));
  }

 private:
  friend class program;
  explicit kernel(std::shared_ptr<detail::cuda::jit_function> function)
      : function_{std::move(function)} {}

  void run(std::span<const detail::jit_argument> arguments,
           const detail::launch_request& request) const;

  std::shared_ptr<detail::cuda::jit_function> function_;
};

/// Source for NVRTC. Its `__device__` and `__global__` functions take tables as spans, mdspans,
/// const pointers or const references, in any place.
class program {
 public:
  explicit program(std::string_view source, jit::options options = {});

  /// The file's folder is searched for includes. Throws if the file cannot be read.
  static program from_file(const std::string& path, jit::options options = {});

  /// `name` is C++, such as "filters::blur<float, 3>". `limits` replaces `__launch_bounds__`.
  [[nodiscard]] jit::kernel kernel(const std::string& name, bounds limits = {}) const;

 private:
  program(std::string_view source, jit::options options, const std::string& file_name);

  struct functions;
  std::shared_ptr<functions> functions_;
};

}  // namespace jit

template <class... Arguments>
void launch(const jit::kernel& kernel, const launch_config& config, const Arguments&... arguments) {
  kernel.submit(false, config, arguments...);
}

/// Compiles and loads all that the same `launch` would, and launches nothing.
template <class... Arguments>
void prepare(const jit::kernel& kernel, const launch_config& config,
             const Arguments&... arguments) {
  kernel.submit(true, config, arguments...);
}

}  // namespace constmem
