#pragma once

// What C++20 ranges would say about a type, in C++17.

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace constmem::detail {
namespace range_access {

using std::begin;
using std::end;

template <class Range>
auto first(Range& range) -> decltype(begin(range)) {
  return begin(range);
}
template <class Range>
auto last(Range& range) -> decltype(end(range)) {
  return end(range);
}

}  // namespace range_access

/// What an iterator yields, seen through a proxy such as that of `std::vector<bool>`.
template <class Iterator, class = void>
struct iterated {
  using type = plain_type<decltype(*std::declval<Iterator&>())>;
};
template <class Iterator>
struct iterated<Iterator, std::void_t<typename Iterator::value_type>> {
  using type = std::remove_cv_t<typename Iterator::value_type>;
};

template <class Range>
using range_value = typename iterated<decltype(range_access::first(std::declval<Range&>()))>::type;

/// Exactly `T`, because a converting range would round doubles without a word.
template <class Range, class T>
using if_range_of = std::enable_if_t<std::is_same_v<range_value<Range>, T>, int>;

template <class Iterator>
using if_iterator =
    decltype(void(*std::declval<Iterator&>()), void(++std::declval<Iterator&>()), 0);

template <class Iterator>
using has_distance = decltype(std::declval<Iterator&>() - std::declval<Iterator&>());

template <class Range, class = void>
inline constexpr bool is_sized = false;
template <class Range>
inline constexpr bool is_sized<Range, std::void_t<decltype(std::size(std::declval<Range&>()))>> =
    true;

template <class Range, class T, class = void>
inline constexpr bool has_data = false;
template <class Range, class T>
inline constexpr bool has_data<Range, T, std::void_t<decltype(std::data(std::declval<Range&>()))>> =
    std::is_convertible_v<decltype(std::data(std::declval<Range&>())), const T*>;

/// Calls `use(data, count)` with the range's elements side by side in memory.
template <class T, class Range, class Use>
void with_contiguous(Range& range, Use use) {
  auto next = range_access::first(range);
  std::size_t count = 0;
  if constexpr (is_sized<Range>) {
    count = static_cast<std::size_t>(std::size(range));
  } else {
    for (auto counting = next; counting != range_access::last(range); ++counting) ++count;
  }
  if constexpr (has_data<Range, T> && std::is_lvalue_reference_v<decltype(*next)>) {
    // A strided view may have `data()` too.
    const T* data = std::data(range);
    if (count < 2 || &next[static_cast<std::ptrdiff_t>(count - 1)] == data + (count - 1))
      return use(data, count);
  }
  check_array_size(count, sizeof(T));
  const image_ref gathered{count * sizeof(T), alignof(T)};
  for (std::size_t index = 0; index < count; ++index, ++next) {
    const T value = *next;
    std::memcpy(gathered.data() + index * sizeof(T), &value, sizeof(T));
  }
  use(gathered.data(), count);
}

}  // namespace constmem::detail
