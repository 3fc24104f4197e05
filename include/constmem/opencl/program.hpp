#pragma once

#include <constmem/opencl/detail/arguments.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace constmem {
namespace detail::opencl {
class program_state;
}  // namespace detail::opencl

namespace opencl {

/// OpenCL C whose kernels take tables as `CONSTMEM_TABLE(type, name)`. The library builds it again
/// for each place that the tables are put in. Copies are cheap; all members are safe under threads.
class program {
 public:
  /// One kernel of a program. It keeps the program alive.
  class kernel_ref {
   public:
    /// Null if `prepare_only`; otherwise the caller owns the event.
    [[nodiscard]] cl_event submit(const detail::opencl::launch_request& request,
                                  bool prepare_only) const;

   private:
    friend class program;
    kernel_ref(std::shared_ptr<detail::opencl::program_state> state, std::size_t index)
        : state_{std::move(state)}, index_{index} {}

    std::shared_ptr<detail::opencl::program_state> state_;
    std::size_t index_;
  };

  /// `declarations`, such as those from `declare<S>()`, come before the source and do not move its
  /// line numbers. Throws `build_error` with the compiler's log.
  program(handle<cl_context> context, std::string_view source, std::string_view build_options = {},
          std::string_view declarations = {});

  /// Throws if the program has no such kernel.
  [[nodiscard]] kernel_ref kernel(std::string_view name) const;

 private:
  std::shared_ptr<detail::opencl::program_state> state_;
};

}  // namespace opencl
}  // namespace constmem
