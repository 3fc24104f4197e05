#pragma once

#include <forward_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cache/memory_cache.hpp"
#include "opencl/enqueue.hpp"
#include "opencl/source/builder.hpp"
#include "opencl/source/table_source.hpp"
#include "opencl/trial_queues.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::opencl {

class program_state;

/// One kernel, built for one candidate.
struct built_kernel : kernel_code {
  void take_from(cl_program program, const std::string& name, const device_state& device);

  owned<cl_kernel> handle;
  place_list places{};
  std::size_t static_local_bytes = 0;
};

/// One kernel on one device, with one list of argument types.
struct launch_site {
  const device_state& device;
  std::vector<argument_type> types = {};
  std::vector<parameter> parameters = {};
  std::vector<place_set> allowed = {};          ///< Of each table.
  built_kernel plain = {};                      ///< With every table in global memory.
  std::unique_ptr<selector> choices = nullptr;  ///< Null if `plain` is all that it needs.
};

class program_kernel {
 public:
  program_kernel(program_state& of, std::string called) : program{of}, name{std::move(called)} {}

  /// Throws if the launch's arguments are not the kernel's.
  launch_site& site_for(const queue_info& queue, const described_launch& launch);

  program_state& program;
  const std::string name;

 private:
  void check_arguments(const launch_site& site) const;

  word_lock lock_;
  std::forward_list<launch_site> sites_;
};

/// An `opencl::program`: its source, and what has been built from it.
class program_state {
 public:
  program_state(cl_context context, std::string_view text, std::string_view options,
                std::string_view declarations);

  /// Asks the compiler. The size is 0 if it does not say.
  [[nodiscard]] type_summary type_named(const device_state& device, const std::string& type) const;
  [[nodiscard]] const device_state& first_device() const;
  /// The source as it stands.
  std::shared_ptr<owned<cl_program>> plain_on(const device_state& device);

  const table_source source;
  const std::shared_ptr<const opencl::builder> builder;  ///< Background compiles share it.
  memory_cache<built_kernel> variants;
  trial_queues trials;
  std::map<std::string, program_kernel, std::less<>> kernels;

 private:
  memory_cache<owned<cl_program>> plain_;
};

}  // namespace constmem::detail::opencl
