#pragma once

// Tables and records. Needs neither CUDA nor OpenCL.

#include <constmem/detail/device_copyable.hpp>
#include <constmem/detail/ranges.hpp>
#include <constmem/detail/table_state.hpp>
#include <constmem/error.hpp>
#include <constmem/known.hpp>
#include <constmem/placed.hpp>
#include <constmem/record.hpp>
#include <constmem/tuned.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace constmem {

/// A table's values at one moment, as a contiguous range. Later changes do not reach it.
template <class T>
class snapshot {
 public:
  using value_type = T;
  using const_iterator = const T*;

  explicit snapshot(detail::table_values values) : values_{std::move(values)} {}

  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(values_.host.data()); }
  [[nodiscard]] std::size_t size() const { return values_.bytes / sizeof(T); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  detail::table_values values_;
};

/// The extents of a table, such as `{rows, columns}`.
template <int Rank>
struct extents {
  template <class... Integers,
            std::enable_if_t<sizeof...(Integers) == Rank && (... && std::is_integral_v<Integers>),
                             int> = 0>
  extents(Integers... each) : values{static_cast<long long>(each)...} {}

  long long values[Rank];
};

/// A read-only array for kernels, in row-major order. Copies are cheap and independent. Every
/// member may be called from many threads at once.
template <class T, int Rank = 1>
class table {
  static_assert(Rank >= 1 && Rank <= detail::max_rank, "constmem: a table has 1 to 5 dimensions");
  static_assert(detail::check_device_copyable<T>());
  static_assert(detail::is_flat<T> || !detail::is_device_copyable<T>(),
                "constmem: a table's elements cannot hold a constmem::vector; use a record");

 public:
  using element_type = T;
  static constexpr detail::table_info info{Rank};

  table() = default;

  template <class Range,
            std::enable_if_t<Rank == 1 && std::is_same_v<detail::range_value<Range>, T>, int> = 0>
  explicit table(Range&& values) {
    assign(std::forward<Range>(values));
  }

  /// A template, so that `table<float>{256}` is an error and not a table of one element.
  template <class Same, std::enable_if_t<Rank == 1 && std::is_same_v<Same, T>, int> = 0>
  table(std::initializer_list<Same> values) {
    assign(values);
  }

  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  table(Range&& values, constmem::extents<Rank> extents) {
    assign(std::forward<Range>(values), extents);
  }

  /// Replaces every value. A one-dimensional table takes the range's size; others keep their shape.
  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  void assign(Range&& values) {
    if constexpr (Rank == 1) {
      store(values, nullptr);
    } else {
      const detail::shape shape = state_.load().shape;
      long long kept[Rank];
      for (int axis = 0; axis < Rank; ++axis) kept[axis] = shape.extents[axis];
      store(values, kept);
    }
  }

  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  void assign(Range&& values, constmem::extents<Rank> extents) {
    store(values, extents.values);
  }

  /// Overwrites the elements from `first` on.
  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  void update(std::size_t first, Range&& values) {
    detail::with_contiguous<T>(values, [&](const void* data, std::size_t count) {
      state_.update(first, count, sizeof(T), data);
    });
  }

  /// Overwrites everything under one index of the first dimension.
  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  void update_row(std::size_t index, Range&& values) {
    static_assert(Rank > 1, "constmem: a table of one dimension has no rows; use update");
    detail::with_contiguous<T>(values, [&](const void* data, std::size_t count) {
      state_.update_row(index, count, sizeof(T), data);
    });
  }

  /// A table of `count` of today's elements. Asking again for the same ones uploads nothing new.
  [[nodiscard]] table<T> subspan(std::size_t first, std::size_t count) const {
    return table<T>::adopt(state_.subspan(first, count, sizeof(T)));
  }

  /// Like `subspan`, for one index of the first dimension.
  [[nodiscard]] auto row(std::size_t index) const {
    static_assert(Rank > 1, "constmem: a table of one dimension has no rows; use subspan");
    return table<T, Rank - 1>::adopt(state_.row(index, sizeof(T)));
  }

  [[nodiscard]] std::size_t size() const { return state_.load().bytes / sizeof(T); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] constmem::snapshot<T> values() const {
    return constmem::snapshot<T>{state_.load()};
  }

  [[nodiscard]] int extent(int axis) const {
    if (axis < 0 || axis >= Rank) throw error{"the table has no such dimension"};
    return state_.load().shape.extents[axis];
  }

  [[nodiscard]] detail::table_values snapshot() const { return state_.load(); }

 private:
  template <class, int>
  friend class table;

  static table adopt(detail::table_values values) {
    table result;
    result.state_.exchange(std::move(values));
    return result;
  }

  template <class Range>
  void store(Range& values, const long long* extents) {
    detail::with_contiguous<T>(values, [&](const void* data, std::size_t count) {
      detail::table_values layout = detail::array_layout(count, sizeof(T), alignof(T));
      if (extents != nullptr) detail::reshape(layout, extents, Rank);
      state_.assign(std::move(layout), data);
    });
  }

  detail::table_state state_;
};

template <class Range>
table(Range&&) -> table<detail::range_value<Range>>;

template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
table(std::initializer_list<T>) -> table<T>;

}  // namespace constmem
