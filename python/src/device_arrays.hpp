#pragma once

// Finds where another package's array lies in a CUDA device's memory.

#include <cstdint>
#include <optional>

#include "tables.hpp"

namespace constmem::python {

struct exchange_api;

struct device_array {
  /// Its size and extents, with no values.
  [[nodiscard]] typed_values layout() const;
  /// The stream that its package is using on its device. None if it has no such notion.
  [[nodiscard]] std::optional<std::uintptr_t> current_stream() const;
  /// PyTorch's `conj()` only sets a flag, which no way to the tensor's memory reports.
  [[nodiscard]] bool is_conjugated() const;
  /// An array that only has DLPack is asked for its memory once the stream is known.
  void await_on(std::uintptr_t wanted, nb::list& kept);

  enum class source : std::uint8_t { none, exchange, cupy, interface, dlpack };

  PyObject* object = nullptr;
  source from = source::none;
  const exchange_api* exchange = nullptr;
  PyObject* shape = nullptr;  ///< If it is not the object's own attribute.
  std::optional<std::uintptr_t> stream = std::nullopt;
  std::uintptr_t address = 0;
  int device = -1;  ///< Negative for an empty array that does not say.
  element_type element = {};
  bool is_contiguous = true;
  bool is_read_only = false;
};

/// Fills in a new `array`, whose `from` stays `none` for anything else. `kept`, which is made when
/// it is needed, holds what must outlive the launch.
void find_device_array(nb::handle object, device_array& array, std::optional<nb::list>& kept);

}  // namespace constmem::python
