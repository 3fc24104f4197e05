#pragma once

// One OpenCL launch with its types removed, as the templates hand it to the library.

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/table_values.hpp>
#include <constmem/detail/type_summary.hpp>
#include <constmem/opencl/config.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

namespace constmem::detail::opencl {

/// As `clSetKernelArg` takes it, unless it is a table.
struct argument {
  const void* value = nullptr;
  std::size_t bytes = 0;
  int table = -1;
};

struct launch_request {
  const constmem::opencl::launch_config& config;
  std::span<const argument> arguments;
  std::span<const table_values> tables;
  std::span<const place_set> places;  ///< Of each table; 0 if it is automatic.
  std::span<const type_summary> element_types;
};

/// The caller owns the event.
cl_event launch_kernel(cl_kernel kernel, const launch_request& request);

template <class... Arguments>
class argument_list {
  static constexpr std::size_t table_count = (0 + ... + std::size_t{table_like<Arguments>});
  static_assert(table_count <= max_tables,
                "constmem: a launch takes 16 tables at most; group them in a record");

 public:
  explicit argument_list(const Arguments&... arguments) : arguments_{describe(arguments)...} {}

  [[nodiscard]] launch_request request(const constmem::opencl::launch_config& config) const {
    return {config, arguments_, tables_, places_, types_};
  }

 private:
  template <class Argument>
  argument describe(const Argument& value) {
    if constexpr (table_like<Argument>) {
      static_assert(!is_from<Argument, origin::cuda>,
                    "constmem: CUDA memory cannot be a table of an OpenCL launch");
      static_assert(info_of<Argument>.places != set_of<place::parameter>,
                    "constmem: OpenCL has no place::parameter");
      tables_[added_] = value.snapshot();
      places_[added_] = info_of<Argument>.places & ~set_of<place::parameter>;
      types_[added_] = summary_of<element_of<Argument>>;
      return {.table = static_cast<int>(added_++)};
    } else if constexpr (std::same_as<Argument, cl::LocalSpaceArg>) {
      return {nullptr, value.size_};
    } else if constexpr (requires { typename Argument::cl_type; }) {
      return {&value(), sizeof(void*)};
    } else {
      static_assert(std::is_trivially_copyable_v<Argument> && !std::is_array_v<Argument> &&
                        (!std::is_pointer_v<Argument> || std::same_as<Argument, cl_mem> ||
                         std::same_as<Argument, cl_sampler>),
                    "constmem: a kernel cannot follow a host pointer; pass a table or a buffer");
      return {static_cast<const void*>(&value),
              sizeof value};  // NOLINT(bugprone-sizeof-expression)
    }
  }

  std::array<table_values, table_count> tables_;
  std::array<place_set, table_count> places_{};
  std::array<type_summary, table_count> types_{};
  std::size_t added_ = 0;
  std::array<argument, sizeof...(Arguments)> arguments_;
};

}  // namespace constmem::detail::opencl
