#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <string>

namespace constmem::python {

namespace nb = nanobind;

/// Makes a C++ exception the current Python error.
void set_error(const std::exception_ptr& failure) noexcept;

/// Raises the class of this name in `constmem._errors`.
[[noreturn]] void raise(const char* kind, const std::string& message);

/// A function of `constmem._convert`, which does what needs NumPy or another package.
nb::object helper(const char* name);

}  // namespace constmem::python
