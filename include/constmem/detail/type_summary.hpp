#pragma once

// As much of a type as two compilers that share no header can compare. NVRTC compiles this file
// under the user's standard, so it keeps to C++11.

namespace constmem {
namespace detail {

enum class type_kind : unsigned char {
  other,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  pointer
};

struct type_summary {
  type_kind kind;
  unsigned bytes;
  unsigned alignment;
};

/// How a parameter would receive a table.
enum class view_kind : unsigned char { none, pointer, span, mdspan, constant_span, constant_ref };

struct view_layout {
  view_kind kind;
  int rank;  ///< 1 for a span, whose extent is the table's size.
  unsigned index_bytes;
  long long extents[5];  ///< Those that the type fixes; the others are -1.
};

template <type_kind Kind>
struct has_kind {
  static constexpr type_kind value = Kind;
};

template <class T, bool IsEnum = __is_enum(T)>
struct kind_of : has_kind<type_kind::other> {};
template <class T>
struct kind_of<T, true> : kind_of<__underlying_type(T)> {};
template <class T>
struct kind_of<const T, false> : kind_of<T> {};
template <class T>
struct kind_of<T*, false> : has_kind<type_kind::pointer> {};

#define CONSTMEM_KIND(type, kind) \
  template <>                     \
  struct kind_of<type, false> : has_kind<type_kind::kind> {};
CONSTMEM_KIND(decltype(nullptr), pointer)
CONSTMEM_KIND(bool, boolean)
CONSTMEM_KIND(float, floating)
CONSTMEM_KIND(double, floating)
CONSTMEM_KIND(char, signed_integer)
CONSTMEM_KIND(signed char, signed_integer)
CONSTMEM_KIND(short, signed_integer)
CONSTMEM_KIND(int, signed_integer)
CONSTMEM_KIND(long, signed_integer)
CONSTMEM_KIND(long long, signed_integer)
CONSTMEM_KIND(unsigned char, unsigned_integer)
CONSTMEM_KIND(unsigned short, unsigned_integer)
CONSTMEM_KIND(unsigned, unsigned_integer)
CONSTMEM_KIND(unsigned long, unsigned_integer)
CONSTMEM_KIND(unsigned long long, unsigned_integer)
#undef CONSTMEM_KIND

}  // namespace detail
}  // namespace constmem
