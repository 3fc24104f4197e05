#pragma once

// Decides which types may cross from the host to a device: those that hide no host address.

#include <constmem/detail/host_device.hpp>

#include <span>
#include <type_traits>
#include <utility>

namespace constmem::detail {

template <class T>
constexpr bool is_device_copyable();

/// Initialises a member only if that member must not cross.
struct offending_member {
  template <class T>
    requires(!is_device_copyable<T>())
  operator T() const {
    __builtin_unreachable();  // Never called, but clang wants a body if T is local to a file.
  }
};

// Each `{}` skips one whole member or base, even a long array, so the probe visits each in turn.
// No pack expands to `{}`, hence the macros.
#define CONSTMEM_PROBE_1(...) || requires { T{__VA_ARGS__ offending_member{}}; }
#define CONSTMEM_PROBE_4(...)       \
  CONSTMEM_PROBE_1(__VA_ARGS__)     \
  CONSTMEM_PROBE_1(__VA_ARGS__{}, ) \
  CONSTMEM_PROBE_1(__VA_ARGS__{}, {}, ) CONSTMEM_PROBE_1(__VA_ARGS__{}, {}, {}, )
#define CONSTMEM_SKIP_4 {}, {}, {}, {},
#define CONSTMEM_SKIP_16 CONSTMEM_SKIP_4 CONSTMEM_SKIP_4 CONSTMEM_SKIP_4 CONSTMEM_SKIP_4
#define CONSTMEM_SKIP_64 CONSTMEM_SKIP_16 CONSTMEM_SKIP_16 CONSTMEM_SKIP_16 CONSTMEM_SKIP_16
#define CONSTMEM_PROBE_16(...)                                  \
  CONSTMEM_PROBE_4(__VA_ARGS__)                                 \
  CONSTMEM_PROBE_4(__VA_ARGS__ CONSTMEM_SKIP_4)                 \
  CONSTMEM_PROBE_4(__VA_ARGS__ CONSTMEM_SKIP_4 CONSTMEM_SKIP_4) \
  CONSTMEM_PROBE_4(__VA_ARGS__ CONSTMEM_SKIP_4 CONSTMEM_SKIP_4 CONSTMEM_SKIP_4)
#define CONSTMEM_PROBE_64(...)                                     \
  CONSTMEM_PROBE_16(__VA_ARGS__)                                   \
  CONSTMEM_PROBE_16(__VA_ARGS__ CONSTMEM_SKIP_16)                  \
  CONSTMEM_PROBE_16(__VA_ARGS__ CONSTMEM_SKIP_16 CONSTMEM_SKIP_16) \
  CONSTMEM_PROBE_16(__VA_ARGS__ CONSTMEM_SKIP_16 CONSTMEM_SKIP_16 CONSTMEM_SKIP_16)

template <class T>
constexpr bool has_offending_member() {
  static_assert(
      requires { T{}; },
      "constmem: every member of a struct must be default-constructible, and none may "
      "be a reference, or the struct cannot be checked for host pointers");
  static_assert(
      !requires { T{CONSTMEM_SKIP_64 CONSTMEM_SKIP_64{}}; },
      "constmem: a struct may have 128 members; group some into a nested struct");
  return false CONSTMEM_PROBE_64() CONSTMEM_PROBE_64(CONSTMEM_SKIP_64);
}

#undef CONSTMEM_PROBE_1
#undef CONSTMEM_PROBE_4
#undef CONSTMEM_PROBE_16
#undef CONSTMEM_PROBE_64
#undef CONSTMEM_SKIP_4
#undef CONSTMEM_SKIP_16
#undef CONSTMEM_SKIP_64

template <class T>
inline constexpr bool arguments_are_copyable = true;

// Sees into std::pair, std::optional, std::variant and the like.
template <template <class...> class Wrapper, class... Ts>
inline constexpr bool arguments_are_copyable<Wrapper<Ts...>> =
    (... && !(std::is_pointer_v<Ts> || std::is_reference_v<Ts> || !arguments_are_copyable<Ts>));

/// A class that is no aggregate cannot be opened, so it is judged by what it shows.
template <class T>
concept looks_like_a_handle = std::ranges::borrowed_range<T> || std::input_iterator<T> || requires {
  typename T::element_type;
} || requires(T wrapper) { static_cast<typename T::type*>(&wrapper.get()); };

template <class T>
constexpr bool is_device_copyable() {
  if constexpr (requires { typename T::device_copyable; }) {
    // A derived struct inherits the mark but may add members of its own.
    if constexpr (std::is_same_v<typename T::device_copyable, std::remove_cv_t<T>>) return true;
  }
  if constexpr (std::is_array_v<T>) {
    return is_device_copyable<std::remove_all_extents_t<T>>();
  } else if constexpr (std::is_scalar_v<T>) {
    return std::is_arithmetic_v<T> || std::is_enum_v<T>;
  } else if constexpr (std::is_aggregate_v<T>) {
    return !has_offending_member<T>();
  } else {
    return std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T> &&
           !looks_like_a_handle<T> && arguments_are_copyable<T>;
  }
}

template <class T>
constexpr bool check_device_copyable() {
  static_assert(is_device_copyable<T>(),
                "constmem: this type holds a raw pointer or a standard container, which a kernel "
                "cannot follow. Use constmem::vector or constmem::string in a plain struct for "
                "values, or constmem::device_ptr<T> for memory that is on the device");
  static_assert(alignof(T) <= max_alignment, "constmem: the largest alignment is 128 bytes");
  return true;
}

/// True if copying the bytes copies the value: no `constmem::vector` lies inside.
template <class T>
inline constexpr bool is_flat = std::is_trivially_destructible_v<T>;

}  // namespace constmem::detail
