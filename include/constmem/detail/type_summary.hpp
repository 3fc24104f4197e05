#pragma once

// As much of a type as two compilers that share no header can compare.

namespace constmem::detail {

enum class type_kind : unsigned char { other, signed_integer, unsigned_integer, floating, pointer };

struct type_summary {
  type_kind kind;
  unsigned bytes;
  unsigned alignment;

  bool operator==(const type_summary&) const = default;
};

template <class T>
inline constexpr type_kind kind_of = type_kind::other;
template <class T>
inline constexpr type_kind kind_of<const T> = kind_of<T>;
template <class T>
inline constexpr type_kind kind_of<T*> = type_kind::pointer;

#define CONSTMEM_KIND(type, kind) \
  template <>                     \
  inline constexpr type_kind kind_of<type> = type_kind::kind;
CONSTMEM_KIND(decltype(nullptr), pointer)
CONSTMEM_KIND(float, floating)
CONSTMEM_KIND(double, floating)
CONSTMEM_KIND(char, signed_integer)
CONSTMEM_KIND(signed char, signed_integer)
CONSTMEM_KIND(short, signed_integer)
CONSTMEM_KIND(int, signed_integer)
CONSTMEM_KIND(long, signed_integer)
CONSTMEM_KIND(long long, signed_integer)
CONSTMEM_KIND(bool, unsigned_integer)
CONSTMEM_KIND(unsigned char, unsigned_integer)
CONSTMEM_KIND(unsigned short, unsigned_integer)
CONSTMEM_KIND(unsigned, unsigned_integer)
CONSTMEM_KIND(unsigned long, unsigned_integer)
CONSTMEM_KIND(unsigned long long, unsigned_integer)
#undef CONSTMEM_KIND

template <class T>
inline constexpr type_summary summary_of{kind_of<T>, sizeof(T), alignof(T)};

}  // namespace constmem::detail
