#pragma once

// The user's Khronos settings stand. With none, it is OpenCL 1.2.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#ifdef CL_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#endif
#if CL_HPP_TARGET_OPENCL_VERSION < 200 && !defined(CL_HPP_MINIMUM_OPENCL_VERSION)
#define CL_HPP_MINIMUM_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#endif
#include <CL/opencl.hpp>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace constmem::opencl {

/// A raw OpenCL handle, or the C++ object that wraps one. It owns nothing.
template <class Raw>
class handle {
 public:
  handle(Raw raw) : raw_{raw} {}

  template <class Wrapper,
            std::enable_if_t<std::is_same_v<typename Wrapper::cl_type, Raw>, int> = 0>
  handle(const Wrapper& wrapper) : raw_{wrapper()} {}

  [[nodiscard]] Raw get() const { return raw_; }

 private:
  Raw raw_;
};

/// A size in one to three dimensions: `n`, `{width, height}` or a `cl::NDRange`.
struct range {
  range() = default;

  template <class... Integers,
            std::enable_if_t<sizeof...(Integers) >= 1 && sizeof...(Integers) <= 3 &&
                                 (... && std::is_integral_v<Integers>),
                             int> = 0>
  range(Integers... each) : sizes{static_cast<std::size_t>(each)...}, rank{sizeof...(each)} {}

  range(const cl::NDRange& given) : rank{static_cast<cl_uint>(given.dimensions())} {
    for (cl_uint axis = 0; axis < rank; ++axis) sizes[axis] = given.get()[axis];
  }

  std::array<std::size_t, 3> sizes{};
  cl_uint rank = 0;  ///< 0 leaves the choice to the driver.
};

/// Events that a launch waits for: `{first, second}`, or any range of `cl::Event` or `cl_event`.
class wait_list {
 public:
  wait_list() = default;
  wait_list(std::initializer_list<handle<cl_event>> events) { add(events); }

  template <class Events, class = decltype(std::begin(std::declval<const Events&>()))>
  wait_list(const Events& events) {
    add(events);
  }

  [[nodiscard]] const std::vector<cl_event>& get() const { return events_; }

 private:
  template <class Events>
  void add(const Events& events) {
    for (const handle<cl_event> each : events) events_.push_back(each.get());
  }

  std::vector<cl_event> events_;
};

/// The arguments of `clEnqueueNDRangeKernel`.
struct launch_config {
  handle<cl_command_queue> queue;
  range global;
  range local = {};
  wait_list wait_for = {};
  range offset = {};
};

}  // namespace constmem::opencl
