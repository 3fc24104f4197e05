#pragma once

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/detail/passing.cuh>
#include <constmem/cuda/detail/this_file.cuh>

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
    return nth<Index - 1>(std::forward<Rest>(rest)...);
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

  template <class... Passing, class List>
  void submit(const launch_config& config, List& list) const {
    static_assert((... && Passing::needs_no_entry),
                  "constmem: a __global__ kernel takes a table as constant_span<T> and a record "
                  "as constant_ref<S>; for a span, make it __device__ and call launch<f>");
    launch_kernel(stub, list.request(config, nullptr, false));
  }
};

/// A device function or functor, which the library's entry calls.
template <bounds Bounds, class Function>
struct generated_kernel {
  const Function& function;
  bool prepare_only;

  template <class... Passing, class List>
  void submit(const launch_config& config, List& list) const {
    launch_entry(entry_variants<Bounds, Function, Passing...>::get(),
                 list.request(config, &function, prepare_only));
  }
};

// The parameters of this function keep converted arguments alive until the launch is queued.
template <class... Passing, class Kernel, class List>
void submit(const Kernel& kernel, const launch_config& config, List& list,
            const typename Passing::held&... arguments) {
  (Passing::add(list, arguments), ...);
  kernel.template submit<Passing...>(config, list);
}

template <class Kernel, class... Parameters, std::size_t... Position, class... Arguments>
void match(const Kernel& kernel, type_list<Parameters...> /*parameters*/,
           std::index_sequence<Position...> /*passed*/, const launch_config& config,
           Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Position),
                "constmem: the launch needs one argument for each parameter of the kernel");
  if constexpr (sizeof...(Parameters) == sizeof...(Position)) {
    argument_list<Arguments...> list;
    (list.add_if_bound(arguments), ...);
    // NOLINTBEGIN(bugprone-use-after-move): each expansion takes another argument.
    submit<passing<Parameters, decltype(nth<Position>(std::forward<Arguments>(arguments)...))>...>(
        kernel, config, list, nth<Position>(std::forward<Arguments>(arguments)...)...);
    // NOLINTEND(bugprone-use-after-move)
  }
}

template <class Result, class... Parameters>
type_list<Parameters...> parameters_of(Result (*function)(Parameters...));

template <std::size_t>
struct deduced_at {
  using type = deduced;
};

template <std::size_t... Position>
type_list<typename deduced_at<Position>::type...> all_deduced(
    std::index_sequence<Position...> passed);

template <auto Function, bounds Bounds, class... Arguments>
void launch_function(bool prepare_only, const launch_config& config, Arguments&&... arguments) {
  const call<Function> function;
  match(generated_kernel<Bounds, call<Function>>{function, prepare_only},
        decltype(parameters_of(Function)){}, passed_positions<Arguments...>{}, config,
        std::forward<Arguments>(arguments)...);
}

template <bounds Bounds, class Functor, class... Arguments>
void launch_functor(bool prepare_only, const Functor& functor, const launch_config& config,
                    Arguments&&... arguments) {
  const passed_positions<Arguments...> passed;
  match(generated_kernel<Bounds, Functor>{functor, prepare_only}, decltype(all_deduced(passed)){},
        passed, config, std::forward<Arguments>(arguments)...);
}

template <class T>
concept function_pointer = std::is_function_v<std::remove_pointer_t<T>>;

template <class T>
concept functor = std::is_class_v<T> && !std::is_same_v<T, launch_config> &&
                  !requires { typename T::launches_itself; };

}  // namespace detail

/// Runs the `__device__` function `Function` on every thread of a grid. It receives each table as
/// a span and each record as a const reference, with the values that they have now. Asynchronous.
template <detail::function_pointer auto Function, bounds Bounds = bounds{}, class... Arguments>
void launch(const launch_config& config, Arguments&&... arguments) {
  detail::launch_function<Function, Bounds>(false, config, std::forward<Arguments>(arguments)...);
}

/// The same for a functor or an extended lambda.
template <bounds Bounds = bounds{}, detail::functor Functor, class... Arguments>
void launch(const Functor& functor, const launch_config& config, Arguments&&... arguments) {
  detail::launch_functor<Bounds>(false, functor, config, std::forward<Arguments>(arguments)...);
}

/// Launches a `__global__` kernel, which takes tables as `constant_span` or `constant_ref`.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const launch_config& config, Arguments&&... arguments) {
  detail::match(detail::user_kernel{reinterpret_cast<const void*>(kernel)},
                detail::type_list<Parameters...>{}, detail::passed_positions<Arguments...>{},
                config, std::forward<Arguments>(arguments)...);
}

/// Loads, and bakes, all that the same `launch` would, and launches nothing. Loading a module waits
/// for running kernels, so do this before work that must not stall.
template <detail::function_pointer auto Function, bounds Bounds = bounds{}, class... Arguments>
void prepare(const launch_config& config, Arguments&&... arguments) {
  detail::launch_function<Function, Bounds>(true, config, std::forward<Arguments>(arguments)...);
}

template <bounds Bounds = bounds{}, detail::functor Functor, class... Arguments>
void prepare(const Functor& functor, const launch_config& config, Arguments&&... arguments) {
  detail::launch_functor<Bounds>(true, functor, config, std::forward<Arguments>(arguments)...);
}

}  // namespace constmem
