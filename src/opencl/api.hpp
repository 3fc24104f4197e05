#pragma once

// The library calls OpenCL's C interface, so that it does not depend on how a user has configured
// the C++ bindings.

#include <constmem/opencl/config.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace constmem::detail::opencl {

[[noreturn]] void raise(cl_int status, std::string_view doing);

inline void check(cl_int status, std::string_view doing) {
  if (status != CL_SUCCESS) raise(status, doing);
}

struct releaser {
  void operator()(cl_command_queue queue) const noexcept;
  void operator()(cl_context context) const noexcept;
  void operator()(cl_event event) const noexcept;
  void operator()(cl_kernel kernel) const noexcept;
  void operator()(cl_mem buffer) const noexcept;
  void operator()(cl_program program) const noexcept;
};

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, releaser>;

/// Calls a `clCreate...` function, whose last parameter is the status.
template <class Create, class... Arguments>
auto create(std::string_view doing, Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = function(arguments..., &status);
  check(status, doing);
  return owned<decltype(handle)>{handle};
}

/// Calls a `clGet...Info` function for a value of fixed size.
template <class T, class Get, class... Arguments>
T query(Get function, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  check(function(arguments..., sizeof value, static_cast<void*>(&value), nullptr),
        "an OpenCL query");
  return value;
}

template <class T, class Get, class... Arguments>
std::vector<T> query_list(Get function, Arguments... arguments) {
  std::size_t bytes = 0;
  check(function(arguments..., 0, nullptr, &bytes), "an OpenCL query");
  std::vector<T> values(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  check(function(arguments..., bytes, static_cast<void*>(values.data()), nullptr),
        "an OpenCL query");
  return values;
}

template <class Get, class... Arguments>
std::string query_text(Get function, Arguments... arguments) {
  std::vector<char> text = query_list<char>(function, arguments...);
  text.push_back('\0');
  return text.data();
}

owned<cl_event> retained(cl_event event);
/// True also if the command failed.
bool has_ended(cl_event event);

}  // namespace constmem::detail::opencl
