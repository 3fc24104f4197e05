// `constmem._cuda`: from a Python call to a launch of run-time source.

#include <constmem/cuda/detail/device_scope.hpp>
#include <constmem/cuda/jit.hpp>

#include <fmt/core.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <map>

#include "arguments.hpp"
#include "device_arrays.hpp"

namespace constmem::python {
namespace {

using detail::launch_mode;
using names = std::vector<std::string>;
using source = device_array::source;

struct signature {
  std::vector<parameter> parameters;
  std::vector<parameter> symbols;
};

struct kernel {
  /// Compiles it, the first time.
  const signature& signature_on(int device, const names& symbols) {
    std::map<names, signature>& on_device = signatures[device];
    if (const auto known = on_device.find(symbols); known != on_device.end()) return known->second;
    const jit::kernel::signature described = [&] {
      const nb::gil_scoped_release released;
      return function.describe(symbols);
    }();
    signature made;
    const bool has_names = parameter_names.size() == described.parameters.size();
    for (const detail::parameter& each : described.parameters) {
      const std::size_t index = made.parameters.size();
      made.parameters.emplace_back(
          each,
          fmt::format("argument {}{} of {}", index + 1,
                      has_names ? " (" + parameter_names[index] + ")" : "", name),
          structs);
    }
    for (const detail::parameter& each : described.symbols)
      made.symbols.emplace_back(each, "the symbol " + symbols[made.symbols.size()], structs);
    return on_device.try_emplace(symbols, std::move(made)).first->second;
  }

  jit::kernel function;
  std::string name;
  names parameter_names;
  names structs;
  std::map<int, std::map<names, signature>> signatures = {};
};

unsigned extent_from(nb::handle given, const char* what) {
  unsigned extent = 0;
  if (nb::try_cast(given, extent)) return extent;
  raise(PyIndex_Check(given.ptr()) != 0 ? "RangeError" : "ArgumentTypeError",
        fmt::format("the {} cannot have an extent of {}", what, nb::repr(given).c_str()));
}

dim3 dimensions_from(nb::handle given, const char* what) {
  if (nb::isinstance<nb::list>(given)) return dimensions_from(nb::tuple{given}, what);
  if (!nb::isinstance<nb::tuple>(given)) return extent_from(given, what);
  const auto extents = nb::borrow<nb::tuple>(given);
  const std::size_t rank = extents.size();
  if (rank == 0 || rank > 3)
    raise("ArgumentValueError", fmt::format("the {} has one to three dimensions", what));
  const auto at = [&](std::size_t axis) {
    return axis < rank ? extent_from(extents[axis], what) : 1;
  };
  return {at(0), at(1), at(2)};
}

/// Stream 0 and the legacy stream are one.
std::uintptr_t canonical(std::uintptr_t stream) {
  return stream == 0 ? reinterpret_cast<std::uintptr_t>(cudaStreamLegacy) : stream;
}

/// One call, from its arguments to the launch.
class call {
 public:
  call(kernel& target, nb::handle positional, nb::handle keywords)
      : kernel_{target}, given_{nb::borrow<nb::tuple>(positional)} {
    if (given_.size() < 2)
      raise("ArgumentTypeError", "a launch starts with its grid and its block");
    config_.grid = dimensions_from(given_[0], "grid");
    config_.block = dimensions_from(given_[1], "block");
    if (!keywords) return;
    for (const auto [key, value] : nb::borrow<nb::dict>(keywords)) {
      if (!value.is_none()) take_keyword(nb::borrow<nb::str>(key).c_str(), value);
    }
    config_.attributes = attributes_;
  }

  void run(launch_mode mode) {
    const std::size_t passed = given_.size() - 2;
    const std::size_t count = passed + constants_.size();
    const auto value_at = [&](std::size_t index) -> nb::handle {
      return index < passed ? PyTuple_GetItem(given_.ptr(), static_cast<Py_ssize_t>(index + 2))
                            : constants_[index - passed].ptr();
    };
    detail::inline_list<device_array, 16> arrays{count};
    for (std::size_t index = 0; index < count; ++index) {
      device_array& array = arrays.add({});
      find_device_array(unwrapped{value_at(index)}.value, array, kept_);
      note(array, index);
    }
    const std::uintptr_t stream = canonical(stream_.value_or(0));
    config_.stream = reinterpret_cast<cudaStream_t>(stream);  // NOLINT(performance-no-int-to-ptr)

    const detail::device_scope scope{device_};
    const signature& wanted = kernel_.signature_on(scope.device(), symbols_);
    check_count(kernel_.name, wanted.parameters.size(), passed);
    argument_list list{count};
    detail::inline_list<detail::symbol_part, 4> parts{symbols_.size()};
    for (std::size_t index = 0; index < count; ++index) {
      const bool is_bound = index >= passed;
      const parameter& each = is_bound ? wanted.symbols[index - passed] : wanted.parameters[index];
      const detail::symbol_part* part =
          is_bound ? &parts.add({nullptr, symbols_[index - passed], 0, 0, true}) : nullptr;
      const unwrapped given{value_at(index)};
      device_array& array = arrays.items()[index];
      if (array.from == source::dlpack && kept_) array.await_on(stream, *kept_);
      array.from == source::none ? list.add(given, each, part)
                                 : add_array(list, array, given.notes, each, part);
    }
    const nb::gil_scoped_release released;
    kernel_.function.submit(config_, list.describe(mode));
  }

 private:
  void take_keyword(std::string_view key, nb::handle value) {
    if (key == "stream") {
      stream_ = nb::cast<std::uintptr_t>(
          nb::isinstance<nb::int_>(value) ? nb::borrow(value) : helper("stream_handle")(value));
      has_own_stream_ = true;
    } else if (key == "shared_bytes") {
      config_.shared_bytes = extent_from(value, "shared memory");
    } else if (key == "constants") {
      for (const nb::handle name : value) {
        symbols_.push_back(nb::cast<std::string>(name));
        constants_.emplace_back(value[name]);
      }
    } else if (key == "cooperative") {
      attributes_.push_back({.id = cudaLaunchAttributeCooperative, .pad = {}, .val = {}});
      attributes_.back().val.cooperative = nb::bool_{value} ? 1 : 0;
    } else if (key == "cluster") {
      const dim3 size = dimensions_from(value, "cluster");
      attributes_.push_back({.id = cudaLaunchAttributeClusterDimension, .pad = {}, .val = {}});
      attributes_.back().val.clusterDim = {size.x, size.y, size.z};
    } else {
      raise("ArgumentTypeError", fmt::format("a launch has no keyword '{}'", key));
    }
  }

  /// The arrays settle the device, and unless one was given the stream.
  void note(const device_array& array, std::size_t index) {
    if (array.from == source::none) return;
    if (array.device >= 0 && device_ >= 0 && array.device != device_) {
      raise("ArgumentValueError",
            fmt::format("argument {} of {} is on device {}, but an earlier one is on device {}",
                        index + 1, kernel_.name, array.device, device_));
    }
    device_ = std::max(device_, array.device);
    const bool is_same_package = array.from == asked_.first && array.exchange == asked_.second;
    if (has_own_stream_ || (is_same_package && array.from != source::interface)) return;
    asked_ = {array.from, array.exchange};
    const std::optional<std::uintptr_t> current = array.current_stream();
    if (current && stream_ && canonical(*current) != canonical(*stream_)) {
      raise("ArgumentValueError",
            fmt::format("argument {} of {} has another current stream than an earlier one; pass "
                        "stream=",
                        index + 1, kernel_.name));
    }
    if (current) stream_ = current;
  }

  static void add_array(argument_list& list, const device_array& array, const annotated* notes,
                        const parameter& wanted, const detail::symbol_part* part) {
    if (!wanted.takes_array()) wanted.refuse("ArgumentTypeError", "it was given an array");
    if (!array.is_contiguous) wanted.refuse("ArgumentValueError", "its array is not contiguous");
    if (array.is_conjugated())
      wanted.refuse("ArgumentValueError", "its tensor is a conjugate view; call resolve_conj()");
    if (array.is_read_only && !wanted.is_read_only && part == nullptr)
      wanted.refuse("ArgumentValueError", "its array is read-only");
    const bool is_pointer = wanted.view.kind == detail::view_kind::pointer;
    if (notes != nullptr || part != nullptr || (!is_pointer && !wanted.is_standard_view())) {
      typed_values table = array.layout();
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      table.values.device = reinterpret_cast<const void*>(array.address);
      return list.add_table(std::move(table), notes, wanted, part);
    }
    const detail::argument_type type{detail::argument_kind::value, false, wanted.type};
    // An array may be longer than any table, so its shape is read only if it matters.
    const unsigned lanes = is_pointer ? wanted.lanes_of(array.element, 0) : 0;
    if (wanted.number && std::has_single_bit(wanted.element.bytes) &&
        array.address % std::min(wanted.element.bytes, detail::unit_bytes) != 0 &&
        wanted.lanes_of(array.element, 0) > 0) {
      wanted.refuse("ArgumentValueError", "its array is not aligned for that");
    }
    if (lanes > 0) return list.add_bytes(&array.address, sizeof array.address, type);

    typed_values layout = array.layout();
    regroup(layout, wanted);
    if (wanted.view.kind == detail::view_kind::mdspan && wanted.view.rank != layout.rank)
      wanted.refuse("ArgumentValueError", fmt::format("the array has {} dimensions", layout.rank));
    detail::check_static_extents(detail::shape_for(wanted.view, layout.values.shape),
                                 wanted.view.extents, wanted.view.rank, wanted.label.c_str());
    std::array<std::byte, detail::max_view_bytes> view{};
    detail::write_view(view.data(), wanted.view, array.address, layout.values.shape);
    list.add_bytes(view.data(), wanted.type.bytes, type);
  }

  kernel& kernel_;
  nb::tuple given_;
  launch_config config_;
  std::vector<cudaLaunchAttribute> attributes_;
  names symbols_;
  std::vector<nb::object> constants_;
  std::optional<nb::list> kept_;
  int device_ = -1;
  std::optional<std::uintptr_t> stream_;
  bool has_own_stream_ = false;
  std::pair<source, const exchange_api*> asked_{source::none, nullptr};
};

// A slot, since a bound method would copy the arguments of every launch.
PyObject* launch(PyObject* self, PyObject* positional, PyObject* keywords) noexcept {
  try {
    kernel* target = as<kernel>(self);
    if (target == nullptr) raise("ArgumentTypeError", "the kernel has not been initialised");
    call{*target, positional, keywords}.run(launch_mode::launch);
    return nb::none().release().ptr();
  } catch (...) {
    set_error(std::current_exception());
    return nullptr;
  }
}

void initialise(kernel* self, const std::string& text, const std::string& name, names flags,
                const std::map<std::string, std::string>& headers, names libraries, names folders,
                names parameter_names, names structs) {
  jit::options options{std::move(flags), {}, {std::move(libraries), std::move(folders)}};
  for (const auto& [file, contents] : headers) options.headers.push_back({file, contents});
  const nb::gil_scoped_release released;
  new (self) kernel{jit::program{text, std::move(options)}.kernel(name), name,
                    std::move(parameter_names), std::move(structs)};
}

template <launch_mode Mode>
void submit(kernel& self, const nb::args& positional, const nb::kwargs& keywords) {
  call{self, positional, keywords}.run(Mode);
}

}  // namespace
}  // namespace constmem::python

NB_MODULE(_cuda, module) {
  using namespace constmem::python;
  nb::module_::import_("constmem._core");
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(launch)}, {0, nullptr}};
  nb::class_<kernel>{module, "Launcher", nb::type_slots{slots}}
      .def("__init__", initialise)
      .def("prepare", submit<launch_mode::prepare>,
           "Compiles and loads all that the same launch would wait for, and launches nothing.")
      .def("tune", submit<launch_mode::tune>,
           "Repeats the launch until the choice is made. For kernels that may be run many times.");
  module.def(
      "usage",
      [](int device) {
        const constmem::detail::device_scope scope{device};
        return constmem::usage();
      },
      nb::call_guard<nb::gil_scoped_release>{});
}
