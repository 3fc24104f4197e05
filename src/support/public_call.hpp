#pragma once

#include <constmem/error.hpp>

#include <new>

namespace constmem::detail {

/// Runs the body of a public call, so that a lack of host memory is an `error` like any other.
template <class Body>
decltype(auto) public_call(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    throw error{"out of host memory"};
  }
}

}  // namespace constmem::detail
