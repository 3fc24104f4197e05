#pragma once

// For NVRTC only: matches the arguments that the host described with the function's parameters.

#include <constmem/cuda/device/entry.cuh>
#include <constmem/detail/type_summary.hpp>
#include <constmem/device_ptr.hpp>
#include <constmem/string.hpp>

namespace constmem::detail {

template <class T>
struct plain {
  using type = T;
};
template <class T>
struct plain<const T&> : plain<T> {};

template <int Index, class First, class... Rest>
struct type_at : type_at<Index - 1, Rest...> {};
template <class First, class... Rest>
struct type_at<0, First, Rest...> : plain<First> {};

template <class Function>
struct signature;
template <class Result, class... Parameters>
struct signature<Result (*)(Parameters...)> {
  static constexpr int count = sizeof...(Parameters);
  template <int Index>
  using at = typename type_at<Index, Parameters...>::type;
};
template <class Result, class... Parameters>
struct signature<Result (*)(Parameters...) noexcept> : signature<Result (*)(Parameters...)> {};

template <class View>
struct element_in : plain<typename View::element_type> {};
template <class T>
struct element_in<const T*> : plain<T> {};

/// A table that the host has `Rank` dimensions of, as a parameter of this type receives it.
template <class Parameter, int Index, int Rank, type_kind Kind, unsigned Bytes>
struct jit_table {
  using element = typename element_in<Parameter>::type;
  static_assert(kind_of<element> == Kind && sizeof(element) == Bytes,
                "constmem: a table's element type is not the one that the kernel reads");
  static_assert(
      !requires { requires Parameter::rank() != Rank; },
      "constmem: a table's rank is not the one that the kernel reads");
  using type = table_argument<Parameter, Index>;
};

template <class Parameter, int Index, type_kind Kind, unsigned Bytes>
struct jit_table<Parameter, Index, 0, Kind, Bytes> {
  static_assert(sizeof(Parameter) == Bytes,
                "constmem: a record's size is not that of the struct that the kernel reads");
  using type = table_argument<const Parameter&, Index>;
};

template <class S, int Index, type_kind Kind, unsigned Bytes>
struct jit_table<constant_ref<S>, Index, 0, Kind, Bytes> : jit_table<S, Index, 0, Kind, Bytes> {
  using type = table_argument<constant_ref<S>, Index>;
};

/// Extent `Axis` of a view, if its type fixes it; else -1.
template <class View, int Axis>
__device__ constexpr long long static_extent() {
  if constexpr (requires { requires Axis < View::rank(); }) {
    return static_cast<long long>(View::static_extent(Axis));
  } else if constexpr (requires { requires Axis == max_rank&& View::extent + 1 > 0; }) {
    return static_cast<long long>(View::extent);
  } else {
    return -1;
  }
}

template <class Parameter, type_kind Kind, unsigned Bytes>
struct jit_bytes {
  // A `CUdeviceptr` is an integer, and a `device_ptr` a struct.
  static constexpr bool is_address = kind_of<Parameter> == type_kind::pointer &&
                                     Kind != type_kind::floating &&
                                     Kind != type_kind::signed_integer;
  static_assert(sizeof(Parameter) == Bytes && (kind_of<Parameter> == Kind || is_address),
                "constmem: an argument's type is not that of the kernel's parameter");
  using type = Parameter;
};

/// A number keeps the host's type, and is converted at the call. `Number` is void for the rest.
template <class Parameter, type_kind Kind, unsigned Bytes, class Number>
struct jit_value : jit_bytes<Parameter, Kind, Bytes> {};

template <class Parameter, type_kind Kind, unsigned Bytes, class Number>
  requires(kind_of<Number> != type_kind::other && kind_of<Parameter> != type_kind::other &&
           kind_of<Parameter> != type_kind::pointer)
struct jit_value<Parameter, Kind, Bytes, Number> : plain<Number> {};

}  // namespace constmem::detail
