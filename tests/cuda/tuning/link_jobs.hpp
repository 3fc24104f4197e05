#pragma once

// NVRTC and nvJitLink need no GPU, so the tests that look at what they build run anywhere.

#include <constmem/cuda/jit.hpp>

#include "cuda/compile/jit_source.hpp"
#include "support/errors.hpp"
#include "support/scratch_directory.hpp"
#include "tuning/proposals.hpp"

namespace compilers_test {

namespace detail = constmem::detail;
namespace backend = detail::cuda;
using constmem::bind;
using constmem::known;
using constmem::known_extents;
using constmem::place;
using constmem::placed;
using constmem::table;
using constmem::tuned;
using testing::HasSubstr;
using testing::Not;

inline constexpr int architecture = 90;

/// Calls `use` with the description of a launch of 64 threads.
template <class Use, class... Arguments>
auto with_launch(Use use, const Arguments&... arguments) {
  detail::argument_list<sizeof...(Arguments), sizeof...(Arguments)> list;
  (detail::add_as_is(list, arguments), ...);
  (detail::add_if_bound(list, arguments), ...);
  detail::described_launch launch{list.describe(detail::launch_mode::launch)};
  launch.block = {64, 1, 1};
  return use(launch);
}

/// The job for what the arguments ask for, with the first table in `where`.
template <class... Arguments>
backend::link_job as_asked(place where, const Arguments&... arguments) {
  return with_launch(
      [&](const auto& launch) {
        return backend::link_job{detail::candidate::as_asked({{where}}, launch), launch};
      },
      arguments...);
}

/// The job for the selector's proposal in `where`.
template <class... Arguments>
backend::link_job proposed(place where, const Arguments&... arguments) {
  return with_launch(
      [&](const auto& launch) {
        for (const detail::candidate& each :
             detail::first_proposals(launch, facts_of(launch), ~0U)) {
          if (each.places[0] == where) return backend::link_job{each, launch};
        }
        throw std::logic_error{"it was not proposed"};
      },
      arguments...);
}

inline constexpr float* pointer = nullptr;

/// Different values, none of which a cubin would hold by chance.
inline table<float> many_terms(std::size_t count = 64) {
  std::vector<float> terms(count);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = 1.0F / static_cast<float>(1001 + 2 * i);
  return table{terms};
}

/// Folded values lie in 16-byte instructions; as data they would lie side by side.
inline void expect_folded(const std::string& cubin, const table<float>& terms) {
  const constmem::snapshot<float> values = terms.values();
  const auto bytes = [&](std::size_t first, std::size_t count) {
    return std::string{reinterpret_cast<const char*>(&values[first]), count * sizeof(float)};
  };
  for (std::size_t i = 0; i + 1 < values.size(); ++i) {
    EXPECT_NE(cubin.find(bytes(i, 1)), std::string::npos) << i;
    EXPECT_EQ(cubin.find(bytes(i, 2)), std::string::npos) << i;
  }
}

}  // namespace compilers_test
