// `constmem._opencl`: from a Python call to an enqueue. PyOpenCL's objects come as their handles.

#include <constmem/opencl.hpp>
#include <constmem/opencl/detail/declarations.hpp>

#include <fmt/core.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arguments.hpp"

namespace constmem::python {
namespace {

using detail::argument_kind;
using detail::launch_mode;
using detail::opencl::declaration_writer;
using sizes = std::vector<std::size_t>;

template <class Handle>
Handle handle_from(std::uintptr_t number) {
  return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr)
}

/// A buffer, an image, a sampler, an SVM pointer, or a size of local memory.
struct memory {
  argument_kind kind;
  std::uintptr_t handle;
  std::optional<element_type> element;  ///< Of an array.
  long long row;
};

opencl::range range_from(const sizes& given) {
  opencl::range result;
  if (given.size() > result.sizes.size())
    raise("ArgumentValueError", "a launch has one to three dimensions");
  std::ranges::copy(given, result.sizes.begin());
  result.rank = static_cast<cl_uint>(given.size());
  return result;
}

class opencl_kernel {
 public:
  opencl_kernel(std::uintptr_t context, const std::string& text, std::string name,
                const std::string& options, const std::string& declarations,
                const std::vector<std::string>& structs)
      : function_{
            opencl::program{handle_from<cl_context>(context), text, options, declarations}.kernel(
                name)},
        name_{std::move(name)},
        described_{function_.describe()} {
    for (const opencl::program::kernel_ref::parameter& each : described_.parameters) {
      parameters_.emplace_back(
          each, fmt::format("argument {} ({}) of {}", parameters_.size() + 1, each.own_name, name_),
          structs);
    }
  }

  [[nodiscard]] bool writes(std::size_t index) const {
    return index < parameters_.size() && !parameters_[index].is_read_only;
  }

  /// The caller owns the event.
  std::uintptr_t submit(launch_mode mode, std::uintptr_t queue, const sizes& global,
                        const sizes& local, const sizes& offset,
                        const std::vector<std::uintptr_t>& wait_for,
                        const nb::list& arguments) const {
    check_count(name_, parameters_.size(), arguments.size());
    argument_list list{parameters_.size()};
    bool has_own_pointers = false;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const unwrapped given{arguments[index]};
      if (const memory* held = as<memory>(given.value)) {
        add_memory(list, *held, index);
        continue;
      }
      const role wanted = described_.parameters[index].role;
      if (wanted == role::local || wanted == role::object)
        parameters_[index].refuse("ArgumentTypeError", "it needs PyOpenCL's object for that");
      list.add(given, parameters_[index]);
      has_own_pointers = has_own_pointers || (wanted == role::pointer && !given.value.is_none());
    }
    std::vector<cl_event> events;
    std::ranges::transform(wait_for, std::back_inserter(events), handle_from<cl_event>);
    const opencl::launch_config config{handle_from<cl_command_queue>(queue), range_from(global),
                                       range_from(local), events, range_from(offset)};
    const detail::launch_description launch = list.describe(mode);
    if (has_own_pointers) check_needs_no_source(launch);
    const nb::gil_scoped_release released;
    return reinterpret_cast<std::uintptr_t>(
        has_own_pointers ? detail::opencl::launch_kernel(described_.plain(), config, launch)
                         : function_.submit(config, launch));
  }

 private:
  using role = opencl::program::kernel_ref::role;

  void add_memory(argument_list& list, const memory& given, std::size_t index) const {
    const parameter& wanted = parameters_[index];
    const role has = described_.parameters[index].role;
    if (has == role::table)
      wanted.refuse("ArgumentTypeError", "a CONSTMEM_TABLE takes a table, and not device memory");
    if (has == role::value || (has == role::local) != (given.kind == argument_kind::local_memory))
      wanted.refuse("ArgumentTypeError", "it was given memory of another kind");
    if (given.element && wanted.lanes_of(*given.element, given.row) == 0)
      wanted.refuse_array(*given.element, given.row);
    const bool is_local = has == role::local;
    list.add_bytes(is_local ? nullptr : &given.handle,
                   is_local ? given.handle : sizeof given.handle,
                   {given.kind, false, detail::summary_of<void*>});
  }

  // A table for an ordinary pointer runs in the kernel as it stands.
  void check_needs_no_source(const detail::launch_description& launch) const {
    for (std::size_t index = 0; index < launch.argument_count; ++index) {
      if (detail::opencl::needs_no_source(launch.arguments[index].type) &&
          described_.parameters[index].role != role::table)
        continue;
      parameters_[index].refuse("ArgumentTypeError",
                                "that needs every table of the kernel to be a CONSTMEM_TABLE");
    }
  }

  opencl::program::kernel_ref function_;
  std::string name_;
  opencl::program::kernel_ref::signature described_;
  std::vector<parameter> parameters_;
};

void add_declarations(nb::module_& module) {
  nb::class_<declaration_writer>{module, "DeclarationWriter"}
      .def(nb::init<>())
      .def("define_struct",
           [](declaration_writer& self, const std::string& given, std::size_t bytes,
              std::size_t alignment, const nb::list& fields) {
             const auto [name, is_new] = self.name_struct(given, given);
             std::vector<declaration_writer::member> members;
             for (const nb::handle each : fields) {
               members.push_back({nb::cast<std::string>(each[0]),
                                  {nb::cast<std::string>(each[1]), nb::cast<std::string>(each[2])},
                                  nb::cast<std::size_t>(each[3]),
                                  nb::cast<std::size_t>(each[4])});
             }
             if (is_new) self.define_struct(name, bytes, alignment, std::move(members));
             return name;
           })
      .def("vector_of", [](declaration_writer& self,
                           std::string base) { return self.vector_of({std::move(base)}); })
      .def("string", &declaration_writer::string)
      .def("text", &declaration_writer::text);
}

}  // namespace
}  // namespace constmem::python

NB_MODULE(_opencl, module) {
  using namespace constmem::python;
  nb::module_::import_("constmem._core");
  const nb::call_guard<nb::gil_scoped_release> waits;
  nb::enum_<launch_mode>{module, "Mode"}
      .value("launch", launch_mode::launch)
      .value("tune", launch_mode::tune);
  nb::enum_<argument_kind>{module, "MemoryKind"}
      .value("object", argument_kind::value)
      .value("local", argument_kind::local_memory)
      .value("svm", argument_kind::svm_pointer);
  nb::class_<memory>{module, "Memory"}.def(
      "__init__",
      [](memory* self, argument_kind kind, std::uintptr_t handle, nb::handle dtype, long long row) {
        new (self)
            memory{kind, handle,
                   dtype.is_none() ? std::nullopt : std::optional{element_type::of(dtype)}, row};
      },
      nb::arg("kind"), nb::arg("handle"), nb::arg("dtype") = nb::none(), nb::arg("row") = 0);
  nb::class_<opencl_kernel>{module, "Launcher"}
      .def(nb::init<std::uintptr_t, const std::string&, std::string, const std::string&,
                    const std::string&, const std::vector<std::string>&>(),
           waits)
      .def("writes", &opencl_kernel::writes)
      .def("submit", &opencl_kernel::submit);
  add_declarations(module);
  module.def(
      "usage",
      [](std::uintptr_t queue) {
        return constmem::opencl::usage(handle_from<cl_command_queue>(queue));
      },
      waits);
}
