#pragma once

// OpenCL C declarations for structs that BOOST_DESCRIBE_STRUCT has described.

#include <constmem/opencl/detail/declarations.hpp>
#include <constmem/string.hpp>
#include <constmem/vector.hpp>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include <array>
#include <memory>
#include <string>
#include <type_traits>

namespace constmem {
namespace detail::opencl {

template <class T>
declaration_writer::type_name declare_type(declaration_writer& writer);

template <class T>
std::string scalar_name() {
  static_assert(sizeof(T) <= 8, "constmem: OpenCL C has no number of this size");
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "float" : "double";
  constexpr std::array names{"char", "short", "int", "long"};
  const bool is_signed = std::is_signed_v<T> || std::is_same_v<T, char>;
  return std::string{is_signed ? "" : "u"} + names[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}

/// `list(object, add)` calls `add(name, member)` for each member.
template <class S, class List>
std::string declare_struct(declaration_writer& writer, List list) {
  const auto [name, is_new] = writer.name_struct(typeid(S));
  if (!is_new) return name;
  const auto object = std::make_unique<S>();
  std::vector<declaration_writer::member> members;
  list(*object, [&](const char* member_name, const auto& member) {
    using member_type = plain_type<decltype(member)>;
    const auto offset =
        reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(object.get());
    members.push_back({member_name, declare_type<member_type>(writer),
                       static_cast<std::size_t>(offset), sizeof member});
  });
  writer.define_struct(name, sizeof(S), alignof(S), std::move(members));
  return name;
}

/// CUDA's `float4` and its kin. Those that OpenCL C lays out otherwise, such as `float3`, become
/// structs with the same members.
template <class T>
std::string declare_cuda_vector(declaration_writer& writer) {
  constexpr std::size_t lanes = sizeof(T) / sizeof(T::x);
  if (lanes > 1 && alignof(T) == sizeof(T)) {
    return scalar_name<decltype(T::x)>() + std::to_string(lanes);
  }
  return declare_struct<T>(writer, [](const auto& object, const auto& add) {
    add("x", object.x);
    if constexpr (lanes > 1) add("y", object.y);
    if constexpr (lanes > 2) add("z", object.z);
    if constexpr (lanes > 3) add("w", object.w);
  });
}

template <class T>
using has_x = std::enable_if_t<std::is_arithmetic_v<decltype(T::x)>>;
template <class T>
using ends_with_y = std::enable_if_t<sizeof(T) == 2 * sizeof(T::x) &&
                                     std::is_same_v<decltype(T::x), decltype(T::y)>>;
template <class T>
using ends_with_z = std::enable_if_t<sizeof(T) == 3 * sizeof(T::x) &&
                                     std::is_same_v<decltype(T::x), decltype(T::z)>>;
template <class T>
using ends_with_w = std::enable_if_t<sizeof(T) == 4 * sizeof(T::x) &&
                                     std::is_same_v<decltype(T::x), decltype(T::w)>>;

template <class T>
constexpr bool is_cuda_vector() {
  if constexpr (is_valid<has_x, T>) {
    return sizeof(T) == sizeof(T::x) || is_valid<ends_with_y, T> || is_valid<ends_with_z, T> ||
           is_valid<ends_with_w, T>;
  } else {
    return false;
  }
}

template <class T>
using as_vector = std::enable_if_t<std::is_same_v<T, vector<typename T::value_type>>>;
template <class T>
using as_array = std::void_t<typename T::value_type, decltype(std::tuple_size<T>::value)>;
template <class T>
using as_opencl_vector = std::enable_if_t<std::is_union_v<T> && std::is_array_v<decltype(T::s)>>;

template <class Element>
declaration_writer::type_name declare_array(declaration_writer& writer, std::size_t count) {
  declaration_writer::type_name type = declare_type<Element>(writer);
  type.dimensions.insert(0, '[' + std::to_string(count) + ']');
  return type;
}

template <class T>
declaration_writer::type_name declare_type(declaration_writer& writer) {
  namespace describe = boost::describe;
  if constexpr (std::is_enum_v<T>) {
    return {scalar_name<std::underlying_type_t<T>>()};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {scalar_name<T>()};
  } else if constexpr (std::is_array_v<T>) {
    return declare_array<std::remove_extent_t<T>>(writer, std::extent_v<T>);
  } else if constexpr (std::is_same_v<T, string>) {
    return {writer.string()};
  } else if constexpr (is_valid<as_vector, T>) {
    return {writer.vector_of(declare_type<typename T::value_type>(writer))};
  } else if constexpr (is_valid<as_array, T>) {
    return declare_array<typename T::value_type>(writer, std::tuple_size_v<T>);
  } else if constexpr (describe::has_describe_members<T>::value) {
    return {declare_struct<T>(writer, [](const T& object, const auto& add) {
      using members = describe::describe_members<T, describe::mod_public | describe::mod_inherited>;
      boost::mp11::mp_for_each<members>([&](auto each) { add(each.name, object.*each.pointer); });
    })};
  } else if constexpr (is_valid<as_opencl_vector, T>) {
    using lanes = decltype(T::s);  // cl_float4 and its kin.
    return {scalar_name<std::remove_extent_t<lanes>>() + std::to_string(std::extent_v<lanes>)};
  } else {
    static_assert(is_cuda_vector<T>(),
                  "constmem: OpenCL C cannot read this type. Describe a struct with "
                  "BOOST_DESCRIBE_STRUCT; a device_ptr is for CUDA only");
    return {declare_cuda_vector<T>(writer)};
  }
}

}  // namespace detail::opencl

namespace opencl {

/// OpenCL C that declares these structs, and all that they hold, under their unqualified names. A
/// vector or string member `m` is read with `CONSTMEM_COUNT(m)`, `CONSTMEM_AT(m, i)` and
/// `CONSTMEM_DATA(m)`. Give it to `program`, or put it before source that you build yourself.
template <class... Structs>
[[nodiscard]] std::string declare() {
  detail::opencl::declaration_writer writer;
  (detail::opencl::declare_type<Structs>(writer), ...);
  return writer.text();
}

}  // namespace opencl
}  // namespace constmem
