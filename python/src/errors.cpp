#include "errors.hpp"

#include <constmem/error.hpp>

namespace constmem::python {
namespace {

template <class... More>
void set(const char* kind, const char* message, More... more) {
  const nb::object type = nb::module_::import_("constmem._errors").attr(kind);
  // A compiler's log may quote any bytes.
  const nb::object text = nb::bytes{message}.attr("decode")("utf-8", "replace");
  PyErr_SetObject(type.ptr(), type(text, more...).ptr());
}

void translate(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const capacity_error& cause) {
    set("CapacityError", cause.what(), cause.requested(), cause.available());
  } catch (const build_error& cause) {
    set("BuildError", cause.what(), cause.status());
  } catch (const error& cause) {
    set("Error", cause.what(), cause.status());
  }
}

}  // namespace

void set_error(const std::exception_ptr& failure) noexcept {
  try {
    translate(failure);
  } catch (nb::python_error& cause) {
    cause.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& cause) {
    PyErr_SetString(PyExc_TypeError, cause.what());
  }
}

void raise(const char* kind, const std::string& message) {
  set(kind, message.c_str());
  throw nb::python_error{};
}

nb::object helper(const char* name) { return nb::module_::import_("constmem._convert").attr(name); }

}  // namespace constmem::python
