#pragma once

// How the arguments of an OpenCL launch enter its description.

#include <constmem/detail/device_copyable.hpp>
#include <constmem/detail/launch_description.hpp>
#include <constmem/opencl/config.hpp>

#include <type_traits>

namespace constmem::detail::opencl {

/// The caller owns the event.
CONSTMEM_API cl_event launch_kernel(cl_kernel kernel, const constmem::opencl::launch_config& config,
                                    const launch_description& launch);

constexpr bool needs_no_source(const argument_type& type) {
  return (type.table.places & ~set_of<place::constant, place::global>) == 0 &&
         !type.has_known_part() && !type.table.is_tuned;
}

template <class T>
using as_khronos_object = typename T::cl_type;

template <class List, class Argument>
void add(List& list, const Argument& argument) {
  argument_type type = type_of<Argument>();
  using value = value_type_of<Argument>;
  if constexpr (is_table<Argument>) {
    static_assert(info_of<Argument>.source != origin::cuda,
                  "constmem: CUDA memory cannot be a table of an OpenCL launch");
    static_assert(info_of<Argument>.places != set_of<place::parameter>,
                  "constmem: OpenCL has no place::parameter");
    list.add_table(type, argument);
  } else if constexpr (std::is_same_v<Argument, cl::LocalSpaceArg>) {
    list.add({argument_kind::local_memory}, nullptr, argument.size_);
  } else if constexpr (is_valid<as_khronos_object, Argument>) {
    type.type = summary_of<void*>;
    list.add(type, &argument(), sizeof(void*));
  } else {
    static_assert(std::is_trivially_copyable_v<value> && !std::is_array_v<value>,
                  "constmem: an ordinary argument is copied as bytes; make this one a table");
    if (std::is_pointer_v<value> && !std::is_same_v<value, cl_mem> &&
        !std::is_same_v<value, cl_sampler>) {
      type.kind = argument_kind::svm_pointer;
    }
    list.add(type, &detail::value_of(argument),
             sizeof(value));  // NOLINT(bugprone-sizeof-expression)
  }
}

template <class... Arguments>
auto collect(const Arguments&... arguments) {
  argument_list<sizeof...(Arguments), count_tables<Arguments...>()> list;
  (opencl::add(list, arguments), ...);
  return list;
}

}  // namespace constmem::detail::opencl
