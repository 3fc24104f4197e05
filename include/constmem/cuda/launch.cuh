#pragma once

#include <constmem/cuda/detail/passing.cuh>
#include <constmem/cuda/detail/this_file.cuh>
#include <constmem/detail/device_copyable.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace constmem {
namespace detail {

template <class... Types>
struct type_list {};

template <std::size_t Index, class First, class... Rest>
decltype(auto) nth([[maybe_unused]] First&& first, [[maybe_unused]] Rest&&... rest) {
  if constexpr (Index == 0) {
    return std::forward<First>(first);
  } else {
    return detail::nth<Index - 1>(std::forward<Rest>(rest)...);
  }
}

/// The positions of the arguments that are passed on, which is all but those from `bind`.
template <std::size_t Next, std::size_t... Kept>
auto passed_on(type_list<> /*rest*/, std::index_sequence<Kept...> kept) {
  return kept;
}

template <std::size_t Next, class First, class... Rest, std::size_t... Kept>
auto passed_on(type_list<First, Rest...> /*rest*/, std::index_sequence<Kept...> kept) {
  if constexpr (is_bound<First>) {
    return passed_on<Next + 1>(type_list<Rest...>{}, kept);
  } else {
    return passed_on<Next + 1>(type_list<Rest...>{}, std::index_sequence<Kept..., Next>{});
  }
}

template <class... Arguments>
using passed_positions = decltype(passed_on<0>(type_list<Arguments...>{}, std::index_sequence<>{}));

/// A kernel that the user wrote.
struct user_kernel {
  const void* stub;

  template <class Signature, class... Passing, class List>
  compiled_kernel complete(List& /*list*/) const {
    static_assert(
        (... && Passing::needs_no_entry),
        "constmem: a __global__ kernel takes a plain table as a span, an mdspan, const T* "
        "or constant_span<T>, and a record as const S& or constant_ref<S>; for a placed, "
        "known or tuned one, make it __device__ and call launch<f>");
    return {&stub, Signature::views, Signature::types, false};
  }
};

/// A device function or functor, which the library's entry calls.
template <class Function, int MaxThreads, int MinBlocks>
struct generated_kernel {
  const Function& function;

  template <class Signature, class... Passing, class List>
  compiled_kernel complete(List& list) const {
    list.add(
        {argument_kind::function, false, {type_kind::other, sizeof function, alignof(Function)}},
        &function, std::is_empty_v<Function> ? 0 : sizeof function);
    return entry_variants<Function, MaxThreads, MinBlocks, Passing...>::template get<Signature>();
  }
};

template <class Passing>
inline constexpr bool is_compiled_in =
    Passing::type.has_known_part() || Passing::type.table.is_tuned;

template <class... Passing>
struct submitter {
  // The parameters `passed` keep converted arguments alive until the launch is queued.
  template <class Kernel, class... Arguments>
  static kernel_function submit(launch_mode mode, const Kernel& kernel, const launch_config& config,
                                const typename Passing::held&... passed, const Arguments&... all) {
    static_assert(has_lto_code || !((... || is_compiled_in<Passing>) ||
                                    (... || is_compiled_in<binding<Arguments>>)),
                  "constmem: known and tuned build code at run time, so this file needs LTO code: "
                  "add constmem_enable_baking(<target>) to CMakeLists.txt");
    constexpr std::size_t symbols = count_symbols<Arguments...>();
    using signature = std::conditional_t<symbols == 0, signature_of<Passing...>,
                                         signature_of<Passing..., binding<Arguments>...>>;
    argument_list<sizeof...(Arguments) + 1, count_tables<Arguments...>() + symbols> list;
    (Passing::add(list, passed), ...);
    const compiled_kernel compiled = kernel.template complete<signature, Passing...>(list);
    (detail::add_if_bound(list, all), ...);
    return launch_compiled(compiled, config, list.describe(mode));
  }
};

template <std::size_t Position, class... Arguments>
using argument_at = decltype(detail::nth<Position>(std::declval<Arguments>()...));

template <class Kernel, class... Parameters, std::size_t... Position, class... Arguments>
kernel_function match(launch_mode mode, const Kernel& kernel,
                      type_list<Parameters...> /*parameters*/,
                      std::index_sequence<Position...> /*passed*/, const launch_config& config,
                      Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Position),
                "constmem: the launch needs one argument for each parameter of the kernel");
  if constexpr (sizeof...(Parameters) == sizeof...(Position)) {
    // NOLINTBEGIN(bugprone-use-after-move): each expansion takes another argument.
    return submitter<passing<Parameters, argument_at<Position, Arguments...>>...>::submit(
        mode, kernel, config,
        passing<Parameters, argument_at<Position, Arguments...>>::unwrap(
            detail::nth<Position>(std::forward<Arguments>(arguments)...))...,
        arguments...);
    // NOLINTEND(bugprone-use-after-move)
  } else {
    return {};
  }
}

template <class Result, class... Parameters>
type_list<Parameters...> parameter_types(Result (*function)(Parameters...));

template <std::size_t>
struct deduced_at {
  using type = deduced;
};

template <std::size_t... Position>
type_list<typename deduced_at<Position>::type...> all_deduced(
    std::index_sequence<Position...> passed);

template <auto Function, int MaxThreads, int MinBlocks, class... Arguments>
kernel_function submit_function(launch_mode mode, const launch_config& config,
                                Arguments&&... arguments) {
  const call<Function> function;
  return detail::match(mode, generated_kernel<call<Function>, MaxThreads, MinBlocks>{function},
                       decltype(detail::parameter_types(Function)){},
                       passed_positions<Arguments...>{}, config,
                       std::forward<Arguments>(arguments)...);
}

template <int MaxThreads, int MinBlocks, class Functor, class... Arguments>
kernel_function submit_functor(launch_mode mode, const Functor& functor,
                               const launch_config& config, Arguments&&... arguments) {
  const passed_positions<Arguments...> passed;
  return detail::match(mode, generated_kernel<Functor, MaxThreads, MinBlocks>{functor},
                       decltype(detail::all_deduced(passed)){}, passed, config,
                       std::forward<Arguments>(arguments)...);
}

template <class... Parameters, class... Arguments>
kernel_function submit_kernel(launch_mode mode, void (*kernel)(Parameters...),
                              const launch_config& config, Arguments&&... arguments) {
  return detail::match(mode, user_kernel{reinterpret_cast<const void*>(kernel)},
                       type_list<Parameters...>{}, passed_positions<Arguments...>{}, config,
                       std::forward<Arguments>(arguments)...);
}

template <auto Function>
using if_function =
    std::enable_if_t<std::is_function_v<std::remove_pointer_t<decltype(Function)>>, int>;

template <class T>
using as_run_time_kernel = typename T::launches_itself;

template <class T>
using if_functor = std::enable_if_t<std::is_class_v<T> && !std::is_same_v<T, launch_config> &&
                                        !is_valid<as_run_time_kernel, T>,
                                    int>;

/// No overload can take a template's bare name, but the compiler then lists this among them.
struct give_a_template_kernel_its_template_arguments;

}  // namespace detail

// `launch` runs a kernel on a grid, asynchronously, with the values that its tables have now.
// `prepare` builds and loads all that the same launch would wait for, and returns the function
// that it would run. Loading a module waits for running kernels, so do it before work that must not
// stall. `tune` repeats the launch until the choice is made. It is for kernels that may be run many
// times.
//
// Each takes a `__device__` function, which receives a table as a span and a record as a const
// reference; a functor or extended lambda; or a `__global__` kernel. `MaxThreads` and `MinBlocks`
// are those of `__launch_bounds__`.
#define CONSTMEM_LAUNCH_FORMS(Result, verb)                                                    \
  template <auto Function, int MaxThreads = 0, int MinBlocks = 0, class... Arguments,          \
            detail::if_function<Function> = 0>                                                 \
  Result verb(const launch_config& config, Arguments&&... arguments) {                         \
    return Result(detail::submit_function<Function, MaxThreads, MinBlocks>(                    \
        detail::launch_mode::verb, config, std::forward<Arguments>(arguments)...));            \
  }                                                                                            \
                                                                                               \
  template <int MaxThreads = 0, int MinBlocks = 0, class Functor, class... Arguments,          \
            detail::if_functor<Functor> = 0>                                                   \
  Result verb(const Functor& functor, const launch_config& config, Arguments&&... arguments) { \
    return Result(detail::submit_functor<MaxThreads, MinBlocks>(                               \
        detail::launch_mode::verb, functor, config, std::forward<Arguments>(arguments)...));   \
  }                                                                                            \
                                                                                               \
  template <class... Parameters, class... Arguments>                                           \
  Result verb(void (*kernel)(Parameters...), const launch_config& config,                      \
              Arguments&&... arguments) {                                                      \
    return Result(detail::submit_kernel(detail::launch_mode::verb, kernel, config,             \
                                        std::forward<Arguments>(arguments)...));               \
  }                                                                                            \
                                                                                               \
  template <class... Arguments>                                                                \
  Result verb(detail::give_a_template_kernel_its_template_arguments, const launch_config&,     \
              Arguments&&...) = delete;

CONSTMEM_LAUNCH_FORMS(void, launch)
CONSTMEM_LAUNCH_FORMS(kernel_function, prepare)
CONSTMEM_LAUNCH_FORMS(void, tune)
#undef CONSTMEM_LAUNCH_FORMS

// C++20 can also spell the launch bounds `bounds{max_threads, min_blocks}`.
#if __cplusplus >= 202002L
#define CONSTMEM_BOUNDED_FORMS(verb)                                                           \
  template <auto Function, bounds Bounds, class... Arguments>                                  \
  auto verb(const launch_config& config, Arguments&&... arguments) {                           \
    return constmem::verb<Function, Bounds.max_threads, Bounds.min_blocks>(                    \
        config, std::forward<Arguments>(arguments)...);                                        \
  }                                                                                            \
                                                                                               \
  template <bounds Bounds, class Functor, class... Arguments, detail::if_functor<Functor> = 0> \
  auto verb(const Functor& functor, const launch_config& config, Arguments&&... arguments) {   \
    return constmem::verb<Bounds.max_threads, Bounds.min_blocks>(                              \
        functor, config, std::forward<Arguments>(arguments)...);                               \
  }

CONSTMEM_BOUNDED_FORMS(launch)
CONSTMEM_BOUNDED_FORMS(prepare)
CONSTMEM_BOUNDED_FORMS(tune)
#undef CONSTMEM_BOUNDED_FORMS
#endif

}  // namespace constmem
