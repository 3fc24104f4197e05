#include "tables.hpp"

#include <cstring>
#include <memory>
#include <string_view>

namespace constmem::python {
namespace {

/// None unless the format is that of one number in the machine's byte order.
std::optional<char> kind_of(std::string_view format) {
  if (format == "Zf" || format == "Zd") return 'c';
  const auto is_in = [&](std::string_view letters) {
    return format.size() == 1 && letters.contains(format);
  };
  if (is_in("fde")) return 'f';
  if (is_in("bhilq")) return 'i';
  if (is_in("BHILQ")) return 'u';
  return is_in("?") ? std::optional{'b'} : std::nullopt;
}

std::optional<typed_values> copy(nb::handle array, std::optional<char> known_kind) {
  Py_buffer buffer;
  const int wanted = PyBUF_C_CONTIGUOUS | (known_kind ? 0 : PyBUF_FORMAT);
  if (PyObject_GetBuffer(array.ptr(), &buffer, wanted) != 0) return std::nullopt;
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held{&buffer, PyBuffer_Release};
  const std::optional<char> kind = known_kind ? known_kind : kind_of(buffer.format);
  if (!kind) return std::nullopt;
  typed_values result =
      layout_of({*kind, static_cast<unsigned>(buffer.itemsize)}, buffer.shape, buffer.ndim);
  detail::table_values& values = result.values;
  values.host = detail::image_ref{values.bytes, values.alignment};
  if (values.bytes > 0) std::memcpy(values.host.data(), buffer.buf, values.bytes);
  return result;
}

}  // namespace

typed_values copy_of(nb::handle array) {
  std::optional<typed_values> result = copy(array, element_type::of(array.attr("dtype")).kind);
  if (!result) throw nb::python_error{};
  return std::move(*result);
}

std::optional<typed_values> try_copy_of(nb::handle array) {
  std::optional<typed_values> result = copy(array, std::nullopt);
  if (!result) PyErr_Clear();
  return result;
}

typed_values copy_of(const void* bytes, element_type element) {
  typed_values result{detail::array_layout(1, element.bytes, element.summary().alignment), element,
                      0};
  result.values.host = detail::image_ref{element.bytes, result.values.alignment};
  std::memcpy(result.values.host.data(), bytes, element.bytes);
  return result;
}

}  // namespace constmem::python
