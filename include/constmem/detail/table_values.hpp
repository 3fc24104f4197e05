#pragma once

#include <constmem/detail/export.hpp>
#include <constmem/detail/host_device.hpp>
#include <constmem/detail/places.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem {

/// The largest table or packed record.
inline constexpr std::size_t max_image_bytes = std::size_t{16} << 30;

/// The most elements in one table or vector, so that kernels can index with `int`.
inline constexpr std::size_t max_elements = 0x7fffffff;

namespace detail {

class image;

constexpr std::size_t round_up(std::size_t value, std::size_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

struct byte_range {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// Shared ownership of an image. Its bytes never change while two references exist.
class CONSTMEM_API image_ref {
 public:
  image_ref() = default;
  /// A new image whose bytes are not set yet.
  image_ref(std::size_t bytes, std::size_t alignment);
  image_ref(const image_ref& other) noexcept;
  image_ref(image_ref&& other) noexcept : image_{std::exchange(other.image_, nullptr)} {}
  image_ref& operator=(image_ref other) noexcept {
    std::swap(image_, other.image_);
    return *this;
  }
  ~image_ref() {
    if (image_ != nullptr) release();
  }

  [[nodiscard]] image* get() const noexcept { return image_; }
  [[nodiscard]] std::byte* data() const noexcept;

 private:
  void release() noexcept;

  image* image_ = nullptr;
};

/// What a table of any type held at one moment. An empty table has no image.
struct table_values {
  image_ref host;
  const void* device = nullptr;  ///< Set in place of `host` by `from_device`.
  std::size_t bytes = 0;
  std::size_t alignment = unit_bytes;
  detail::shape shape{};
};

/// Where a table's values come from.
enum class origin : unsigned char { host, cuda, opencl };

/// What the type of a table, with any `placed`, `known` and `tuned` around it, says about it.
struct table_info {
  int rank = 1;  ///< 0 for a record.
  origin source = origin::host;
  place_set places = 0;  ///< Empty unless the user has named some.
  bool knows_extents = false;
  bool knows_members = false;
  bool is_tuned = false;
  bool is_bound = false;  ///< To a `__constant__` variable, which is then its `place::constant`.

  /// Where it may lie.
  [[nodiscard]] constexpr place_set allowed() const {
    if (places != 0) return places;
    if (!is_tuned) return bit_of(is_bound ? place::constant : place::global);
    const place_set all = set_of<place::constant, place::shared, place::global> |
                          (source == origin::host ? set_of<place::parameter, place::baked> : 0);
    return is_bound ? all & ~set_of<place::parameter, place::shared> : all;
  }

  /// Where it may lie before anything is compiled in the background.
  [[nodiscard]] constexpr place_set untuned() const {
    if (!is_tuned) return allowed();
    return bit_of(is_bound && contains(allowed(), place::constant) ? place::constant
                                                                   : safest(allowed()));
  }
};

template <class T>
using plain_type = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T, class = void>
inline constexpr bool is_table = false;
template <class T>
inline constexpr bool
    is_table<T, std::enable_if_t<std::is_same_v<decltype(plain_type<T>::info), const table_info>>> =
        true;

template <class Table>
using if_table = std::enable_if_t<is_table<Table>, int>;

template <class Table>
inline constexpr table_info info_of = plain_type<Table>::info;

template <class Table>
using element_of = typename plain_type<Table>::element_type;

/// Throws if `count` elements pass `max_elements` or `max_image_bytes`.
CONSTMEM_API void check_array_size(std::size_t count, std::size_t element_bytes);

/// The size and shape of a one-dimensional array, checked; the caller adds the values.
CONSTMEM_API table_values array_layout(std::size_t count, std::size_t element_bytes,
                                       std::size_t alignment);

/// Gives `values` these extents, or throws if they do not multiply to its size.
CONSTMEM_API void reshape(table_values& values, const long long* extents, int rank);

/// Throws unless each extent equals the one that `whose` type fixes; a negative one is not fixed.
CONSTMEM_API void check_static_extents(const shape& actual, const long long* wanted, int rank,
                                       const char* whose);

}  // namespace detail
}  // namespace constmem
