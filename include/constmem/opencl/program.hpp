#pragma once

#include <constmem/detail/parameter.hpp>
#include <constmem/opencl/detail/arguments.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace constmem {
namespace detail::opencl {
class program_kernel;
class program_state;
}  // namespace detail::opencl

namespace opencl {

/// OpenCL C whose kernels take tables as `CONSTMEM_TABLE(type, name)`. The library builds it again
/// for each place that the tables are put in. Copies are cheap; all members are safe under threads.
class CONSTMEM_API program {
 public:
  /// One kernel of a program. It keeps the program alive.
  class kernel_ref {
   public:
    // All of this is for the library's templates, and for bindings to other languages.

    enum class role : unsigned char { value, table, pointer, local, object };
    struct parameter : detail::parameter {
      std::string own_name;
      kernel_ref::role role;
    };
    struct signature {
      std::vector<parameter> parameters;
      cl::Kernel plain;  ///< As the source has it, with every table in global memory.
    };

    /// On the context's first device.
    [[nodiscard]] signature describe() const;
    /// The caller owns the event, which is null if the launch is only prepared.
    [[nodiscard]] cl_event submit(const launch_config& config,
                                  const detail::launch_description& launch) const;

   private:
    friend class program;
    explicit kernel_ref(std::shared_ptr<detail::opencl::program_kernel> state)
        : state_{std::move(state)} {}

    std::shared_ptr<detail::opencl::program_kernel> state_;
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
