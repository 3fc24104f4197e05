#pragma once

// What the host must know about a kernel's parameters. nvcc reads it as constants. NVRTC writes it
// into a mangled name, and compiles this file under the user's standard, so it keeps to C++11.

#include <constmem/detail/type_summary.hpp>

namespace constmem {

template <class T>
class constant_span;
template <class S>
class constant_ref;

namespace detail {

template <class...>
struct all_valid {
  using type = void;
};

template <view_kind Kind, class Element, int Rank = 0, unsigned IndexBytes = 0>
struct view_of_kind {
  using element = Element;
  static constexpr view_kind kind = Kind;
  static constexpr int rank = Rank;
  static constexpr unsigned index_bytes = IndexBytes;
  template <int Axis>
  struct extent {
    static constexpr long long value = -1;
  };
};

// Spans and mdspans are known by their members, so that neither has to be included.
template <class View, class = void>
struct span_traits : view_of_kind<view_kind::span, typename View::element_type, 1, 8> {};
template <class View>
struct span_traits<View, typename all_valid<decltype(View::extent + 0)>::type>
    : view_of_kind<view_kind::span, typename View::element_type, 1, 8> {
  template <int Axis>
  struct extent {
    static constexpr long long value = Axis == 0 ? static_cast<long long>(View::extent) : -1;
  };
};
template <class View>
struct span_traits<View, typename all_valid<typename View::mapping_type>::type>
    : view_of_kind<view_kind::mdspan, typename View::element_type, View::rank(),
                   sizeof(typename View::index_type)> {
  template <int Axis>
  struct extent {
    static constexpr long long value = Axis < static_cast<int>(View::rank())
                                           ? static_cast<long long>(View::static_extent(Axis))
                                           : -1;
  };
};

template <class T>
struct span_traits<constant_span<T>, void> : view_of_kind<view_kind::constant_span, const T> {};
template <class S>
struct span_traits<constant_ref<S>, void> : view_of_kind<view_kind::constant_ref, const S> {};

template <class Parameter, class = void>
struct view_traits : view_of_kind<view_kind::none, void> {};
template <class View>
struct view_traits<View, typename all_valid<typename View::element_type>::type>
    : span_traits<View> {};
template <class T>
struct view_traits<T*, void> : view_of_kind<view_kind::pointer, T> {};

#ifdef __CUDACC_RTC__

template <class T, class = void>
struct size_of {
  static constexpr long long value = 0;
};
template <class T>
struct size_of<T, typename all_valid<decltype(sizeof(T))>::type> {
  static constexpr long long value = sizeof(T);
};

template <class T>
struct is_const {
  static constexpr bool value = false;
};
template <class T>
struct is_const<const T> {
  static constexpr bool value = true;
};

template <class T, long long... Numbers>
struct parameter {};

template <class T, bool IsReference = false, class View = view_traits<T>>
struct describe_parameter {
  using plain = T;
  using element = typename View::element;
  using type = parameter<T, IsReference, static_cast<int>(kind_of<T>::value), sizeof(T), alignof(T),
                         static_cast<int>(kind_of<element>::value), size_of<element>::value,
                         is_const<element>::value, static_cast<int>(View::kind), View::rank,
                         View::index_bytes, View::template extent<0>::value,
                         View::template extent<1>::value, View::template extent<2>::value,
                         View::template extent<3>::value, View::template extent<4>::value>;
};
template <class T, class View>
struct describe_parameter<const T&, false, View> : describe_parameter<T, true> {};
template <class T, class View>
struct describe_parameter<T&, false, View> : describe_parameter<T, true> {};

/// A variable, as if it were an mdspan with its array's extents.
template <class T, long long... Extents>
struct symbol_view : view_of_kind<view_kind::mdspan, T, sizeof...(Extents)> {
  static constexpr long long extents[] = {Extents..., -1, -1, -1, -1, -1};
  template <int Axis>
  struct extent {
    static constexpr long long value = extents[Axis];
  };
};
template <class T, decltype(sizeof(0)) Size, long long... Extents>
struct symbol_view<T[Size], Extents...> : symbol_view<T, Extents..., Size> {};

template <class T>
struct describe_symbol : describe_parameter<T, false, symbol_view<T>> {};
template <class T>
struct describe_symbol<const T> : describe_symbol<T> {
  static_assert(sizeof(T) == 0,
                "constmem: the compiler may fold a const symbol's first values; remove the const");
};

template <class... Parameters>
__global__ void signature() {}

template <int Index, class First, class... Rest>
struct type_at : type_at<Index - 1, Rest...> {};
template <class First, class... Rest>
struct type_at<0, First, Rest...> : describe_parameter<First> {};

template <class... Parameters>
struct parameter_list {
  template <int Index>
  using at = typename type_at<Index, Parameters...>::plain;
};

/// Only for `decltype`.
template <class Result, class... Parameters>
__device__ parameter_list<Parameters...> parameters_of(Result (*function)(Parameters...));
template <class Result, class... Parameters>
__device__ parameter_list<typename describe_parameter<Parameters>::type...> descriptions_of(
    Result (*function)(Parameters...));

#endif

}  // namespace detail
}  // namespace constmem
