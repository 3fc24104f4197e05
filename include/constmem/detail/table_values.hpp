#pragma once

#include <constmem/detail/host_device.hpp>
#include <constmem/place.hpp>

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

/// Shared ownership of an image. Its bytes never change while two references exist.
class image_ref {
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
  ~image_ref();

  [[nodiscard]] image* get() const noexcept { return image_; }
  [[nodiscard]] std::byte* data() const noexcept;

 private:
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

/// What the type of a table says about it.
struct table_info {
  int rank = 1;  ///< 0 for a record.
  origin source = origin::host;
  place_set places = 0;

  [[nodiscard]] constexpr table_info with_places(place_set chosen) const {
    return {rank, source, chosen};
  }
};

template <class T>
concept table_like =
    std::is_same_v<decltype(std::declval<const std::remove_cvref_t<T>&>().snapshot()),
                   table_values>;

template <class Table>
inline constexpr table_info info_of = std::remove_cvref_t<Table>::info;

template <class Argument, origin Source>
concept is_from = table_like<Argument> && info_of<Argument>.source == Source;

template <class Table>
using element_of = typename std::remove_cvref_t<Table>::element_type;

/// Throws if `count` elements pass `max_elements` or `max_image_bytes`.
void check_array_size(std::size_t count, std::size_t element_bytes);

/// The size and shape of a one-dimensional array, checked; the caller adds the values.
table_values array_layout(std::size_t count, std::size_t element_bytes, std::size_t alignment);

/// Gives `values` these extents, or throws if they do not multiply to its size.
void reshape(table_values& values, const long long* extents, int rank);

/// Throws unless each extent equals the kernel's static one; a negative one is dynamic.
void check_static_extents(const shape& actual, const long long* wanted, int rank);

}  // namespace detail
}  // namespace constmem
