#pragma once

// A parameter of run-time source, as its compiler describes it.

#include <constmem/detail/host_device.hpp>
#include <constmem/detail/type_summary.hpp>

#include <cstddef>
#include <cstring>
#include <string>

namespace constmem::detail {

struct parameter {
  std::string name;  ///< Of its type.
  bool is_reference = false;
  type_summary type{};
  type_summary element{};  ///< Of a view or a pointer. With 0 bytes, it is not known.
  bool is_read_only = false;
  view_layout view{};

  /// Whether it is a span or a row-major mdspan that `write_view` can make.
  [[nodiscard]] bool is_standard_view() const {
    std::size_t bytes = sizeof(void*);
    for (int axis = 0; axis < view.rank; ++axis)
      bytes += view.extents[axis] < 0 ? view.index_bytes : 0;
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    const bool is_plain = view.kind == view_kind::span ||
                          (has("default_accessor") && (view.rank == 1 || has("layout_right")));
    return name.rfind("cuda::std::", 0) == 0 && is_plain &&
           type.bytes == (bytes + sizeof(void*) - 1) / sizeof(void*) * sizeof(void*);
  }

  template <class Archive>
  void transfer(Archive& bytes) {
    bytes(name, is_reference, type, element, is_read_only, view);
  }
};

/// A span's one extent is the array's size.
inline shape shape_for(const view_layout& view, const shape& array) {
  return view.kind == view_kind::span ? shape{array.size, {array.size}} : array;
}

inline constexpr std::size_t max_view_bytes = sizeof(void*) + max_rank * sizeof(long long);

/// The standard views hold a pointer, and then the extents that their type does not fix.
inline void write_view(std::byte* target, const view_layout& view, unsigned long long start,
                       const shape& array) {
  std::memcpy(target, &start, sizeof start);
  target += sizeof start;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.extents[axis] >= 0) continue;
    const long long extent = shape_for(view, array).extents[axis];
    std::memcpy(target, &extent, view.index_bytes);
    target += view.index_bytes;
  }
}

}  // namespace constmem::detail
