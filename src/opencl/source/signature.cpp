#include "opencl/source/signature.hpp"

#include <fmt/core.h>

#include <array>

#include "tables/type_names.hpp"

namespace constmem::detail::opencl {
namespace {

struct scalar {
  std::string_view name;
  type_summary type;
};

constexpr unsigned size_bits = 31;

using enum type_kind;
constexpr std::array<scalar, 10> scalars{{{"float", {floating, 4, 4}},
                                          {"double", {floating, 8, 8}},
                                          {"char", {signed_integer, 1, 1}},
                                          {"short", {signed_integer, 2, 2}},
                                          {"int", {signed_integer, 4, 4}},
                                          {"long", {signed_integer, 8, 8}},
                                          {"uchar", {unsigned_integer, 1, 1}},
                                          {"ushort", {unsigned_integer, 2, 2}},
                                          {"uint", {unsigned_integer, 4, 4}},
                                          {"ulong", {unsigned_integer, 8, 8}}}};

}  // namespace

std::vector<parameter> parameters_of(cl_kernel kernel) {
  std::vector<parameter> parameters;
  const auto count = query<cl_uint>(clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_NUM_ARGS});
  for (cl_uint index = 0; index < count; ++index) {
    const auto text = [&](cl_kernel_arg_info which) {
      return query_text(clGetKernelArgInfo, kernel, index, which);
    };
    const std::string name = text(CL_KERNEL_ARG_NAME);
    if (!parameters.empty() && name == "constmem_shape_" + parameters.back().name) {
      parameter& table = parameters.back();
      table.is_table = true;
      table.type.erase(std::min(table.type.rfind('*'), table.type.size()));
      continue;
    }
    const auto space = query<cl_kernel_arg_address_qualifier>(
        clGetKernelArgInfo, kernel, index, cl_kernel_arg_info{CL_KERNEL_ARG_ADDRESS_QUALIFIER});
    const std::string type = text(CL_KERNEL_ARG_TYPE_NAME);
    const auto qualifiers = query<cl_kernel_arg_type_qualifier>(
        clGetKernelArgInfo, kernel, index, cl_kernel_arg_info{CL_KERNEL_ARG_TYPE_QUALIFIER});
    parameters.push_back(
        {name, type, false, space == CL_KERNEL_ARG_ADDRESS_PRIVATE && type != "sampler_t",
         space == CL_KERNEL_ARG_ADDRESS_LOCAL,
         space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0});
  }
  return parameters;
}

std::optional<type_summary> builtin_type(std::string_view name) {
  for (const scalar& each : scalars) {
    if (name == each.name) return each.type;
    for (const unsigned lanes : {2U, 3U, 4U, 8U, 16U}) {
      const unsigned bytes = each.type.bytes * (lanes == 3 ? 4 : lanes);
      if (name == fmt::format("{}{}", each.name, lanes)) return type_summary{other, bytes, bytes};
    }
  }
  return std::nullopt;
}

bool agrees(const type_summary& stored, const type_summary& read) {
  return stored.kind == other || read.kind == other ? stored.bytes == read.bytes
                                                    : is_same_element(stored, read);
}

std::string type_probe(const std::string& type) {
  std::string text;
  const auto fail_if = [&](std::string_view fact, const std::string& condition) {
    text += fmt::format("typedef char constmem_{}_[({}) ? -1 : 1];\n", fact, condition);
  };
  // A device may have no `double`, so that is known by its class.
  fail_if("floating",
          fmt::format("__builtin_classify_type(*({}*)0) == __builtin_classify_type(1.0f)", type));
  for (const scalar& each : scalars) {
    if (each.type.kind != floating)
      fail_if(each.name, fmt::format("__builtin_types_compatible_p({}, {})", type, each.name));
  }
  for (unsigned bit = 0; bit < size_bits; ++bit)
    fail_if(fmt::format("bit{}", bit), fmt::format("sizeof({}) >> {} & 1", type, bit));
  return text;
}

type_summary probed_type(std::string_view log) {
  // The log may quote a line for another error, so only the array's own counts.
  const auto has = [&](std::string_view fact) {
    const std::size_t at = log.find(fmt::format("constmem_{}_", fact));
    return at != std::string_view::npos &&
           log.substr(at, log.find('\n', at) - at).contains("negative");
  };
  type_summary found{has("floating") ? floating : other, 0, 1};
  for (const scalar& each : scalars) {
    if (has(each.name)) found.kind = each.type.kind;
  }
  for (unsigned bit = 0; bit < size_bits; ++bit)
    found.bytes |= has(fmt::format("bit{}", bit)) ? 1U << bit : 0;
  return found;
}

}  // namespace constmem::detail::opencl
