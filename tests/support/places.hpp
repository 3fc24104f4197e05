#pragma once

#include <constmem/placements.hpp>

#include <gtest/gtest.h>

#include <type_traits>

/// Calls `body(place)` with each of the places as a `std::integral_constant`.
template <constmem::place... Places, class Body>
void in_places(Body body) {
  const auto in = [&](auto where) {
    SCOPED_TRACE(constmem::name_of(where));
    body(where);
  };
  (in(std::integral_constant<constmem::place, Places>{}), ...);
}

template <class Body>
void in_each_cuda_place(Body body) {
  using constmem::place;
  in_places<place::constant, place::parameter, place::shared, place::global, place::baked>(body);
}

template <class Body>
void in_each_opencl_place(Body body) {
  using constmem::place;
  in_places<place::constant, place::shared, place::global, place::baked>(body);
}
