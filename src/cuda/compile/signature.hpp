#pragma once

// The parameters of a function in run-time source, and how a launch's arguments are matched to
// them.

#include <constmem/detail/launch_description.hpp>
#include <constmem/detail/parameter.hpp>

#include <span>
#include <string>
#include <vector>

#include "support/archive.hpp"

namespace constmem::detail::cuda {

/// Whether the host can write this parameter itself, so that the kernel needs no entry.
bool takes_directly(const parameter& wanted, const argument_type& given);

/// A name for NVRTC to mangle, from which `parse_signature` reads the parameters of `function`.
std::string signature_expression(const std::string& function);
/// The same for the types of variables, each of which is described as an mdspan.
std::string symbols_expression(std::span<const std::string> names);
std::vector<parameter> parse_signature(const std::string& mangled);

/// The arguments' types as the function receives them. Throws `build_error` if one does not fit.
std::vector<argument_type> match_arguments(const std::string& function,
                                           std::span<const parameter> parameters,
                                           std::span<const argument_type> given);

/// Throws `build_error` unless a table of this type may fill the start of the variable.
void match_symbol(std::string_view name, const parameter& variable, const argument_type& given);

/// The bytes of a number as another kind of number, as C++ would convert it.
unsigned long long convert_number(const void* value, const type_summary& from,
                                  const type_summary& to);

}  // namespace constmem::detail::cuda
