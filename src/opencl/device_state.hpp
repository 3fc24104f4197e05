#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include "opencl/api.hpp"
#include "opencl/backlog.hpp"
#include "support/digest.hpp"

namespace constmem::detail::opencl {

/// One device's limits and counts. Never destroyed: tables may outlive anything.
struct device_state {
  static device_state& of(cl_device_id device);

  cl_device_id id = nullptr;
  std::string name;
  digest identity;  ///< Of the device and its compiler.
  std::size_t constant_bytes = 0;
  std::size_t constant_arguments = 0;
  std::size_t local_bytes = 0;
  bool is_gpu = false;
  bool is_pocl = false;
  bool is_thread_safe = true;

  backlog old_buffers;
  std::atomic<std::size_t> leased_bytes{0};
  std::atomic<std::size_t> buffer_bytes{0};
  std::atomic<std::uint64_t> uploads{0};
  std::atomic<std::uint64_t> uploaded_bytes{0};
  std::atomic<std::uint64_t> allocations{0};
  std::atomic<std::uint64_t> spills{0};
};

struct queue_info {
  explicit queue_info(cl_command_queue handle);

  [[nodiscard]] bool has(cl_command_queue_properties property) const;

  cl_command_queue queue;
  cl_context context;
  device_state& device;
};

bool limits_are_enforced();

}  // namespace constmem::detail::opencl
