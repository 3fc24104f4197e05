#pragma once

#include <constmem/detail/export.hpp>

#include <string>

namespace constmem::detail {

/// A function's or variable's name as C++ writes it; a name that is not mangled stays as it is.
CONSTMEM_API std::string demangle(const std::string& name);

/// The same for a `std::type_info::name()`.
CONSTMEM_API std::string demangle_type(const std::string& name);

}  // namespace constmem::detail
