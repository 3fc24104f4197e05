#pragma once

// Decides which types may be copied from the host to a device: those that hide no host address.

#include <constmem/detail/host_device.hpp>

#include <type_traits>
#include <utility>

namespace constmem::detail {

template <class T>
constexpr bool is_device_copyable();

template <template <class> class Expression, class T, class = void>
inline constexpr bool is_valid = false;
template <template <class> class Expression, class T>
inline constexpr bool is_valid<Expression, T, std::void_t<Expression<T>>> = true;

/// Initialises a member only if that member must not be copied.
struct offending_member {
  template <class T, std::enable_if_t<!is_device_copyable<T>(), int> = 0>
  operator T() const {
    __builtin_unreachable();  // Never called, but clang wants a body if T is local to a file.
  }
};

// One overload for each position in a struct, viable if the member there offends. Each `{}` skips
// one whole member or base, even a long array. No pack expands to `{}`, hence the macros.
#define CONSTMEM_PROBE_1(...) \
  template <class T>          \
  auto probe_members(int) -> decltype(T{__VA_ARGS__ offending_member{}});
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

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wmissing-braces"
#pragma clang diagnostic ignored "-Wmissing-field-initializers"
#endif
CONSTMEM_PROBE_64()
CONSTMEM_PROBE_64(CONSTMEM_SKIP_64)
#ifdef __clang__
#pragma clang diagnostic pop
#endif
template <class T>
void probe_members(long);

template <class T>
using has_129_members = decltype(T{CONSTMEM_SKIP_64 CONSTMEM_SKIP_64{}});

#undef CONSTMEM_PROBE_1
#undef CONSTMEM_PROBE_4
#undef CONSTMEM_PROBE_16
#undef CONSTMEM_PROBE_64
#undef CONSTMEM_SKIP_4
#undef CONSTMEM_SKIP_16
#undef CONSTMEM_SKIP_64

/// Valid only if the last overload wins. One offending member makes another win, and two a tie.
template <class T>
using has_no_offender = std::enable_if_t<std::is_void_v<decltype(probe_members<T>(0))>>;

template <class T>
using has_defaults = decltype(T{});

template <class T>
constexpr bool members_are_copyable() {
  static_assert(is_valid<has_defaults, T>,
                "constmem: every member of a struct must be default-constructible, and none may "
                "be a reference, or the struct cannot be checked for host pointers");
  static_assert(!is_valid<has_129_members, T>,
                "constmem: a struct may have 128 members; group some into a nested struct");
  return is_valid<has_no_offender, T>;
}

template <class T>
using is_complete = decltype(sizeof(T));

/// A template's argument may be only a tag, so it is refused only for an address that it shows.
template <class T>
constexpr bool argument_is_copyable() {
  if constexpr (std::is_reference_v<T>) {
    return false;
  } else if constexpr (std::is_object_v<T> && is_valid<is_complete, T>) {
    if constexpr (std::is_array_v<T> || !std::is_aggregate_v<T> || is_valid<has_defaults, T>) {
      return is_device_copyable<T>();
    }
  }
  return true;
}

// Sees into std::pair, std::optional, std::variant and the like.
template <class T>
inline constexpr bool arguments_are_copyable = true;
template <template <class...> class Wrapper, class... Ts>
inline constexpr bool arguments_are_copyable<Wrapper<Ts...>> = (... && argument_is_copyable<Ts>());
template <template <class, auto, auto...> class Wrapper, class T, auto First, auto... Others>
inline constexpr bool arguments_are_copyable<Wrapper<T, First, Others...>> =
    argument_is_copyable<T>();

// A class that is no aggregate cannot be opened, so it is judged by what it shows.
template <class T>
using as_pointer_or_span = typename T::element_type;
template <class T>
using as_iterator = decltype(*++std::declval<T&>());
template <class T>
using as_string_view = decltype(std::declval<T&>().remove_prefix(1));
template <class T>
using as_subrange = decltype(std::declval<T&>().advance(1).begin());
template <class T>
using as_range_adaptor = decltype(std::declval<T&>().base().begin());
template <class T>
using as_reference_wrapper = decltype(static_cast<typename T::type*>(&std::declval<T&>().get()));

template <class T>
inline constexpr bool looks_like_a_handle =
    is_valid<as_pointer_or_span, T> || is_valid<as_iterator, T> || is_valid<as_string_view, T> ||
    is_valid<as_subrange, T> || is_valid<as_range_adaptor, T> || is_valid<as_reference_wrapper, T>;

/// A derived struct inherits the mark but may add members of its own.
template <class T>
using is_marked =
    std::enable_if_t<std::is_same_v<typename T::device_copyable, std::remove_cv_t<T>>>;

template <class T>
constexpr bool is_device_copyable() {
  if constexpr (is_valid<is_marked, T>) {
    return true;
  } else if constexpr (std::is_array_v<T>) {
    return is_device_copyable<std::remove_all_extents_t<T>>();
  } else if constexpr (std::is_scalar_v<T>) {
    return std::is_arithmetic_v<T> || std::is_enum_v<T>;
  } else if constexpr (std::is_aggregate_v<T>) {
    return members_are_copyable<std::remove_cv_t<T>>();
  } else if constexpr (std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>) {
    return !looks_like_a_handle<T> && arguments_are_copyable<std::remove_cv_t<T>>;
  } else {
    return false;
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
