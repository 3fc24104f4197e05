#pragma once

// How one argument of `launch` reaches one parameter of the kernel, and the checks on the way.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/device/entry.cuh>

#include <cuda/std/mdspan>
#include <cuda/std/span>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem::detail {

/// Stands for a parameter of a functor or lambda, whose type the host cannot see.
struct deduced;

template <class T, int Rank>
struct default_view {
  using type = ::cuda::std::mdspan<const T, ::cuda::std::dextents<int, Rank>>;
};
template <class T>
struct default_view<T, 1> {
  using type = ::cuda::std::span<const T>;
};
template <class T>
struct default_view<T, 0> {
  using type = const T&;
};

template <class View>
concept mdspan_like = requires { View::rank(); };

/// What a table is opened as, for a parameter of this type.
template <class Parameter, class Table>
struct view_choice {
  using plain = std::remove_cvref_t<Parameter>;
  using type = std::conditional_t<info_of<Table>.rank == 0 && !is_constant_view<plain>,
                                  const element_of<Table>&, plain>;
};

template <class Table>
struct view_choice<deduced, Table> : default_view<element_of<Table>, info_of<Table>.rank> {};

template <class View, class T, int Rank>
constexpr bool is_view_of() {
  if constexpr (Rank == 0) {
    return std::is_same_v<View, const T&> || std::is_same_v<View, constant_ref<T>>;
  } else if constexpr (mdspan_like<View>) {
    return View::rank() == Rank && std::is_same_v<typename View::element_type, const T> &&
           std::is_same_v<typename View::layout_type, ::cuda::std::layout_right>;
  } else if constexpr (requires { View::extent; }) {
    return std::is_same_v<typename View::element_type, const T>;
  } else {
    return std::is_same_v<View, constant_span<T>> || std::is_same_v<View, const T*>;
  }
}

template <class View>
void check_extents([[maybe_unused]] const shape& actual) {
  if constexpr (mdspan_like<View>) {
    if constexpr (View::rank_dynamic() < View::rank()) {
      long long wanted[View::rank()];
      for (std::size_t axis = 0; axis < View::rank(); ++axis) {
        wanted[axis] = static_cast<long long>(View::static_extent(axis));
      }
      check_static_extents(actual, wanted, View::rank());
    }
  } else if constexpr (requires { View::extent; }) {
    if constexpr (View::extent != ::cuda::std::dynamic_extent) {
      const long long wanted[] = {View::extent};
      check_static_extents({actual.size, {actual.size}}, wanted, 1);
    }
  }
}

/// An ordinary argument: converted on the host, as `<<<>>>` would.
template <class Parameter, class Argument>
struct passing {
  // Only the device can turn a lease's view into a span.
  using plain = std::conditional_t<std::is_same_v<Parameter, deduced> ||
                                       is_constant_view<std::decay_t<Argument>>,
                                   std::decay_t<Argument>, std::remove_cvref_t<Parameter>>;
  static_assert(std::is_convertible_v<Argument, plain>,
                "constmem: an argument does not convert to the kernel's parameter");
  static_assert(!std::is_aggregate_v<plain> || std::is_trivially_destructible_v<plain>,
                "constmem: a struct with containers cannot be passed by value; make it a "
                "constmem::record, with constmem::vector members");

  using held = plain;
  template <int>
  using on_device = plain;
  static constexpr bool needs_no_entry = std::is_same_v<plain, std::remove_cvref_t<Parameter>>;
  static constexpr place_set places = 0;
  static constexpr bool over_aligned = false;

  template <class List>
  static void add(List& list, const plain& value) {
    list.add_value(&value);
  }
};

template <class Parameter, table_like Table>
struct passing<Parameter, Table> {
  using view = typename view_choice<Parameter, Table>::type;
  static constexpr table_info info = info_of<Table>;
  static_assert(is_view_of<view, element_of<Table>, info.rank>(),
                "constmem: a table<T> is received as cuda::std::span<const T>, a row-major mdspan "
                "of its rank, const T* or constant_span<T>; a record<S> as const S& or "
                "constant_ref<S>");
  static_assert(!is_constant_view<view> || info.places == 0 ||
                    contains(info.places, place::constant),
                "constmem: a constant_span or constant_ref is always in place::constant");

  using held = std::remove_cvref_t<Table>;
  template <int Index>
  using on_device = table_argument<view, Index>;
  static constexpr bool needs_no_entry = is_constant_view<view>;
  static constexpr place_set places =
      is_constant_view<view> ? set_of<place::constant> : cuda_places(info);
  static constexpr bool over_aligned = is_over_aligned(info.rank, alignof(element_of<Table>));

  template <class List>
  static void add(List& list, const held& table) {
    check_extents<view>(list.add_table(table.snapshot()).shape);
  }
};

/// The variants of the entry that calls `Function` with arguments passed in these ways.
template <bounds Bounds, class Function, class... Passing>
class entry_variants {
  static constexpr place_set every_argument[] = {Passing::places..., 0};

  static constexpr int tables_before(std::size_t argument) {
    int count = 0;
    for (std::size_t earlier = 0; earlier < argument; ++earlier) {
      count += static_cast<int>(every_argument[earlier] != 0);
    }
    return count;
  }

  static constexpr variant_plans plans = [] {
    place_set tables[sizeof...(Passing) + 1]{};
    for (std::size_t each = 0; each < sizeof...(Passing); ++each) {
      if (every_argument[each] != 0) tables[tables_before(each)] = every_argument[each];
    }
    return plan_variants(tables, tables_before(sizeof...(Passing)));
  }();

  static constexpr unsigned alignment = (... || Passing::over_aligned) ? max_alignment : unit_bytes;

  template <std::size_t Plan, std::size_t... Index>
  static entry_stub stub(std::index_sequence<Index...> /*arguments*/) {
    constexpr variant_plan plan = plans.each[Plan];
    using fixed = variant<plan.places, plan.parameter_bytes, plan.owns_shared, alignment,
                          Bounds.max_threads, Bounds.min_blocks>;
    return {plan, reinterpret_cast<const void*>(
                      &entry<fixed, Function,
                             typename Passing::template on_device<tables_before(Index)>...>)};
  }

  template <std::size_t... Plan>
  static std::span<const entry_stub> list(std::index_sequence<Plan...> /*plans*/) {
    static const entry_stub stubs[] = {stub<Plan>(std::index_sequence_for<Passing...>{})...};
    return stubs;
  }

 public:
  static std::span<const entry_stub> get() { return list(std::make_index_sequence<plans.count>{}); }
};

}  // namespace constmem::detail
