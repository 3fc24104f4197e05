#pragma once

#include <constmem/error.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

/// Matches a callable that throws an `Error` whose message holds each of the parts.
template <class Error = constmem::error, class... Parts>
auto fails_with(const Parts&... parts) {
  return testing::ThrowsMessage<Error>(
      testing::AllOf(testing::HasSubstr("constmem: "), testing::HasSubstr(parts)...));
}
