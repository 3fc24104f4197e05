#pragma once

// How one argument of `launch` reaches one parameter of the kernel, and the checks on the way.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/detail/variant_plan.hpp>
#include <constmem/cuda/device/entry.cuh>

#include <cuda/std/mdspan>
#include <cuda/std/span>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem::detail {

/// Stands for a parameter of a functor or lambda, whose type the host cannot see.
struct deduced;

/// What a table is opened as, for a parameter of this type.
template <class Parameter, class T, int Rank>
struct view_choice {
  using plain = plain_type<Parameter>;
  using type = std::conditional_t<Rank == 0 && std::is_class_v<plain> && !is_constant_view<plain>,
                                  const T&, plain>;
};
template <class T, int Rank>
struct view_choice<deduced, T, Rank> {
  using type = ::cuda::std::mdspan<const T, ::cuda::std::dextents<int, Rank>>;
};
template <class T>
struct view_choice<deduced, T, 1> {
  using type = ::cuda::std::span<const T>;
};
template <class T>
struct view_choice<deduced, T, 0> {
  using type = const T&;
};

template <class View, class T, int Rank>
constexpr bool is_view_of() {
  using traits = view_traits<View>;
  if constexpr (Rank == 0) {
    return std::is_same_v<View, const T&> || std::is_same_v<View, constant_ref<T>>;
  } else if constexpr (traits::kind == view_kind::mdspan) {
    return traits::rank == Rank && std::is_same_v<typename traits::element, const T> &&
           std::is_same_v<typename View::layout_type, ::cuda::std::layout_right>;
  } else {
    return traits::kind != view_kind::constant_ref &&
           std::is_same_v<typename traits::element, const T>;
  }
}

template <class View>
constexpr view_layout layout_of() {
  using traits = view_traits<std::conditional_t<is_record_view<View>, const void*, View>>;
  return {traits::kind,
          traits::rank,
          traits::index_bytes,
          {traits::template extent<0>::value, traits::template extent<1>::value,
           traits::template extent<2>::value, traits::template extent<3>::value,
           traits::template extent<4>::value}};
}

/// An ordinary argument: converted on the host, as `<<<>>>` would.
template <class Parameter, class Argument, bool IsTable = is_table<Argument>>
struct passing {
  static constexpr bool is_known = is_known_value<plain_type<Argument>>;
  using given = std::conditional_t<is_known, const value_type_of<plain_type<Argument>>&, Argument>;
  // Only the device can turn a lease's view into a span.
  using held = std::conditional_t<std::is_same_v<Parameter, deduced> ||
                                      is_constant_view<std::decay_t<given>>,
                                  std::decay_t<given>, plain_type<Parameter>>;
  static_assert(std::is_convertible_v<given, held>,
                "constmem: an argument does not convert to the kernel's parameter");
  static_assert(!std::is_aggregate_v<held> || std::is_trivially_destructible_v<held>,
                "constmem: a struct with containers cannot be passed by value; make it a "
                "constmem::record, with constmem::vector members");

  template <int Position, place, bool>
  using on_device = value_argument<held, Position>;
  static constexpr argument_type type{argument_kind::value, is_known, summary_of<held>};
  static constexpr view_layout layout{};
  static constexpr bool needs_no_entry = std::is_same_v<held, Parameter>;

  static given unwrap(Argument argument) {
    if constexpr (is_known) {
      return argument.value;
    } else {
      return static_cast<Argument>(argument);
    }
  }

  template <class List>
  static void add(List& list, const held& value) {
    list.add(type, &value, sizeof value);  // NOLINT(bugprone-sizeof-expression)
  }
};

template <class Parameter, class Table>
struct passing<Parameter, Table, true> {
  static constexpr table_info info = info_of<Table>;
  using view = typename view_choice<Parameter, element_of<Table>, info.rank>::type;
  static_assert(is_for_cuda<Table>());
  static_assert(is_view_of<view, element_of<Table>, info.rank>(),
                "constmem: a table<T> is received as cuda::std::span<const T>, a row-major mdspan "
                "of its rank, const T* or constant_span<T>; a record<S> as const S& or "
                "constant_ref<S>");
  static_assert(!is_constant_view<view> || info.places == 0 ||
                    contains(info.places, place::constant),
                "constmem: a constant_span or constant_ref is always in place::constant");

  using held = plain_type<Table>;
  template <int Position, place Where, bool AtStart>
  using on_device = table_argument<view, Position, Where, AtStart>;
  static constexpr argument_type type = [] {
    argument_type result = type_of<held>();
    if (is_constant_view<view>) result.table.places = bit_of(place::constant);
    return result;
  }();
  static constexpr view_layout layout = layout_of<view>();
  static constexpr bool needs_no_entry =
      !type.has_known_part() && !info.is_tuned &&
      (is_constant_view<view> || (info.allowed() == bit_of(place::global) &&
                                  (info.rank > 0 || std::is_reference_v<Parameter>)));

  static const held& unwrap(const held& table) {
    return table;  // NOLINT(bugprone-return-const-ref-from-parameter): the launch outlives it.
  }

  template <class List>
  static void add(List& list, const held& table) {
    list.add_table(type, table);
  }
};

/// An argument from `bind`. Any other counts for nothing here.
template <class Argument>
struct binding {
  static constexpr argument_type type{argument_kind::function};
  static constexpr view_layout layout{};
};
template <class Table>
struct binding<bound_symbol<Table>> {
  static constexpr argument_type type = bound_symbol<Table>::type;
  static constexpr view_layout layout{};
};

template <class... Passing>
struct signature_of {
  static constexpr argument_type types[] = {Passing::type..., {}};
  static constexpr view_layout views[] = {Passing::layout..., {}};
  static constexpr entry_plan plan = plan_entry(types, sizeof...(Passing));

  static constexpr std::size_t tables_before(std::size_t position) {
    std::size_t count = 0;
    for (std::size_t earlier = 0; earlier < position; ++earlier) {
      count += types[earlier].has_table() ? 1U : 0U;
    }
    return count;
  }
};

/// The variants of the entry that calls `Function` with arguments passed in these ways.
template <class Function, int MaxThreads, int MinBlocks, class... Passing>
class entry_variants {
  using arguments = signature_of<Passing...>;

  template <std::size_t Plan, std::size_t... Position>
  static const void* stub(std::index_sequence<Position...> /*arguments*/) {
    constexpr variant_plan own = arguments::plan.variants.each[Plan];
    using fixed = variant<own.parameter_bytes, arguments::plan.alignment, MaxThreads, MinBlocks>;
    return reinterpret_cast<const void*>(
        &entry<Function, fixed,
               typename Passing::template on_device<
                   Position, own.places[arguments::tables_before(Position)],
                   own.is_at_start(arguments::tables_before(Position))>...>);
  }

  template <std::size_t... Plan>
  static const void* const* list(std::index_sequence<Plan...> /*plans*/) {
    static const void* const stubs[] = {stub<Plan>(std::index_sequence_for<Passing...>{})...,
                                        nullptr};
    return stubs;
  }

 public:
  /// `Signature` has the bound symbols too.
  template <class Signature>
  static compiled_kernel get() {
#ifdef CONSTMEM_LTO_BUILD
    constexpr std::size_t count = Signature::plan.needs_lto_code ? 1 : 0;
#else
    constexpr std::size_t count = arguments::plan.variants.count;
#endif
    const void* const* stubs = list(std::make_index_sequence<count>{});
    return {stubs, Signature::views, Signature::types, true};
  }
};

}  // namespace constmem::detail
