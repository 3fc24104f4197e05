#pragma once

#include <constmem/detail/device_table.hpp>

#include <cstddef>
#include <type_traits>

namespace constmem {

/// A table of values that are already in device memory. Each launch or lease copies them, in its
/// stream's order and on the device, so it sees what the work before it has written.
template <class T>
[[nodiscard]] detail::device_table<T, detail::origin::cuda> from_device(const T* data,
                                                                        std::size_t count) {
  return {data, count};
}

template <class Span, class = typename Span::element_type>
[[nodiscard]] auto from_device(const Span& values) {
  return from_device<std::remove_cv_t<typename Span::element_type>>(values.data(), values.size());
}

}  // namespace constmem
