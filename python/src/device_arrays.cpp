#include "device_arrays.hpp"

#include <constmem/cuda/detail/device_scope.hpp>

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <tuple>
#include <vector>

namespace constmem::python {

/// The layout of DLPack 1's table of functions, which is the quick way to a PyTorch tensor.
struct exchange_api {
  std::uint32_t major;
  std::uint32_t minor;
  const void* unused[4];
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int device_type, int device, void** stream);
};

namespace {

using source = device_array::source;

/// Reads one attribute of objects that are mostly of one type. A launch reads a dozen, and most of
/// their cost would be the search of that type.
class attribute {
 public:
  explicit attribute(const char* name) : name_{PyUnicode_InternFromString(name)} {}

  nb::object operator()(nb::handle object) {
    const nb::handle type = object.type();
    if (!type_) remember(type);
    PyObject* found = type.is(type_) && get_ != nullptr
                          ? get_(descriptor_.ptr(), object.ptr(), type.ptr())
                          : PyObject_GetAttr(object.ptr(), name_.ptr());
    if (found == nullptr) throw nb::python_error{};
    return nb::steal(found);
  }

 private:
  void remember(nb::handle type) {
    descriptor_ = nb::getattr(type, name_, nb::none()).release();
    type_ = type.inc_ref();
    // An object's own dictionary comes before a descriptor that cannot set.
    PyTypeObject* kind = Py_TYPE(descriptor_.ptr());
    if (PyType_GetSlot(kind, Py_tp_descr_set) != nullptr)
      get_ = reinterpret_cast<descrgetfunc>(PyType_GetSlot(kind, Py_tp_descr_get));
  }

  nb::handle name_;
  nb::handle type_;
  nb::handle descriptor_;
  descrgetfunc get_ = nullptr;
};

/// Remembers an answer for the first objects that it is asked about, which then live for good.
template <class Answer, class Find>
Answer remembered(std::vector<std::pair<PyObject*, Answer>>& known, nb::handle key, Find find) {
  constexpr std::size_t most_known = 64;
  for (const auto& [each, answer] : known) {
    if (each == key.ptr()) return answer;
  }
  const Answer found = find(key);
  if (known.size() < most_known) known.emplace_back(key.inc_ref().ptr(), found);
  return found;
}

std::pair<source, const exchange_api*> source_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (constexpr const char* name = "dlpack_exchange_api";
      PyCapsule_IsValid(capsule.ptr(), name) != 0) {
    const auto* api = static_cast<const exchange_api*>(PyCapsule_GetPointer(capsule.ptr(), name));
    if (api->major == 1 && api->describe != nullptr) return {source::exchange, api};
  }
  if (nb::cast<bool>(helper("is_cupy")(type))) return {source::cupy, nullptr};
  return {nb::cast<bool>(helper("is_on_host")(type)) ? source::none : source::interface, nullptr};
}

bool is_on_cuda(int device_type) {
  return device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
}

void take(device_array& array, const nb::dlpack::dltensor& tensor) {
  constexpr std::string_view kinds = "iufVBcb";  // In the order of DLPack's codes.
  array.address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  array.device = tensor.device.device_id;
  const bool is_known = tensor.dtype.code < kinds.size() && tensor.dtype.lanes == 1;
  array.element = {is_known ? kinds[tensor.dtype.code] : 'V',
                   static_cast<unsigned>(tensor.dtype.bits * tensor.dtype.lanes / 8)};
  std::int64_t count = 1;
  for (int axis = tensor.ndim - 1; axis >= 0 && tensor.strides != nullptr; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != count) array.is_contiguous = false;
    count *= tensor.shape[axis];
  }
  array.is_contiguous = array.is_contiguous || count == 0;
}

void take_cupy(device_array& array) {
  static struct {
    attribute data{"data"};
    attribute ptr{"ptr"};
    attribute device_id{"device_id"};
    attribute dtype{"dtype"};
    attribute is_contiguous{"_c_contiguous"};
    std::vector<std::pair<PyObject*, element_type>> dtypes;
  } of;
  const nb::object memory = of.data(array.object);
  array.address = reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(of.ptr(memory).ptr()));
  array.device = static_cast<int>(PyLong_AsLong(of.device_id(memory).ptr()));
  array.element = remembered(of.dtypes, of.dtype(array.object), element_type::of);
  array.is_contiguous = of.is_contiguous(array.object).is(Py_True);
}

void take_interface(device_array& array, std::optional<nb::list>& kept) {
  const nb::object found = helper("device_interface")(nb::handle{array.object});
  if (found.is_none()) {
    array.from = source::none;
    return;
  }
  (kept ? *kept : kept.emplace()).append(found);
  if (nb::isinstance<nb::int_>(found)) {
    array.from = source::dlpack;
    array.device = nb::cast<int>(found);
    return;
  }
  array.address = nb::cast<std::uintptr_t>(found.attr("address"));
  array.element = element_type::of(found.attr("dtype"));
  array.shape = found.attr("shape").ptr();
  array.is_contiguous = nb::cast<bool>(found.attr("is_contiguous"));
  array.is_read_only = nb::cast<bool>(found.attr("is_read_only"));
  array.stream = nb::cast<std::optional<std::uintptr_t>>(found.attr("stream"));
  if (array.address != 0) array.device = detail::device_scope::device_of(array.address);
}

}  // namespace

void find_device_array(nb::handle object, device_array& array, std::optional<nb::list>& kept) {
  static std::vector<std::pair<PyObject*, std::pair<source, const exchange_api*>>> types;
  array.object = object.ptr();
  std::tie(array.from, array.exchange) = remembered(types, object.type(), source_of);
  if (array.from == source::cupy) return take_cupy(array);
  if (array.from == source::interface) return take_interface(array, kept);
  if (array.from != source::exchange) return;
  nb::dlpack::dltensor tensor;
  if (array.exchange->describe(object.ptr(), &tensor) != 0) throw nb::python_error{};
  take(array, tensor);
  if (!is_on_cuda(tensor.device.device_type)) array.from = source::none;
}

typed_values device_array::layout() const {
  const auto extents = nb::cast<std::vector<long long>>(
      shape == nullptr ? nb::tuple{nb::handle{object}.attr("shape")} : nb::borrow(shape));
  return layout_of(element, extents.data(), static_cast<int>(extents.size()));
}

std::optional<std::uintptr_t> device_array::current_stream() const {
  if (from == source::cupy) {
    static attribute ptr{"ptr"};
    static const nb::handle current =
        nb::object{nb::module_::import_("cupy.cuda").attr("get_current_stream")}.release();
    return nb::cast<std::uintptr_t>(ptr(current(device)));
  }
  if (from != source::exchange) return stream;
  void* found = nullptr;
  if (exchange->current_stream(nb::device::cuda::value, device, &found) != 0)
    throw nb::python_error{};
  return reinterpret_cast<std::uintptr_t>(found);
}

bool device_array::is_conjugated() const {
  const nb::handle array{object};
  return element.kind == 'c' && nb::hasattr(array, "is_conj") &&
         array.attr("is_conj")().is(Py_True);
}

void device_array::await_on(std::uintptr_t wanted, nb::list& kept) {
  // The capsule keeps the memory alive, and is released unconsumed.
  const nb::object capsule = nb::handle{object}.attr("__dlpack__")(nb::arg("stream") = wanted);
  kept.append(capsule);
  const auto* tensor =
      static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw nb::python_error{};
  take(*this, *tensor);
  const nb::object extents = nb::cast(std::vector(tensor->shape, tensor->shape + tensor->ndim));
  kept.append(extents);
  shape = extents.ptr();
}

}  // namespace constmem::python
