#pragma once

#include <constmem/opencl/detail/arguments.hpp>

#include <forward_list>
#include <string>
#include <vector>

#include "cache/memory_cache.hpp"
#include "opencl/builder.hpp"
#include "opencl/table_source.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::opencl {

/// An `opencl::program`: its source, and the variants that have been built from it.
class program_state {
 public:
  struct built_kernel {
    owned<cl_kernel> handle;
    std::size_t max_threads = 0;
    std::size_t static_local_bytes = 0;
  };

  /// One kernel on one device, with one list of allowed places.
  struct launch_site {
    launch_site(const program_state& program, std::size_t kernel_index, const device_state& on,
                const launch_request& request);

    std::size_t kernel;
    const device_state& device;
    std::vector<place_set> declared;
    std::vector<type_summary> element_types;
    std::vector<place_set> allowed;
    variant_plans plans{};
    std::size_t static_local_bytes = 0;
    std::atomic<place_set> unbuildable{0};
    std::optional<tuner> placement;
  };

  program_state(cl_context context, std::string_view source, std::string_view options,
                std::string_view declarations);

  [[nodiscard]] std::size_t index_of(std::string_view kernel) const;

  /// Throws if the request's arguments are not the kernel's.
  launch_site& site_for(std::size_t kernel, const queue_info& queue, const launch_request& request);
  std::shared_ptr<built_kernel> variant(const launch_site& site, place_list places,
                                        std::span<const table_values> tables);

 private:
  struct kernel_info {
    std::string name;
    std::vector<table_source::table_parameter> tables;
    std::size_t parameter_count;
  };

  std::shared_ptr<owned<cl_program>> built(const device_state& device, const std::string& text);
  static void check_element_types(const kernel_info& kernel, const launch_request& request);

  table_source source_;
  builder builder_;
  std::vector<kernel_info> kernels_;
  memory_cache<owned<cl_program>> programs_;
  memory_cache<built_kernel> variants_;
  word_lock sites_lock_;
  std::forward_list<launch_site> sites_;
};

}  // namespace constmem::detail::opencl
