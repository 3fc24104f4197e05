#pragma once

#include <gtest/gtest.h>

#include <string>

#include "cache/disk_cache.hpp"
#include "support/scratch_directory.hpp"

inline std::size_t cache_entries() {
  return constmem::detail::disk_cache::shared().entries().size();
}

/// `sum(constant, option, value)` builds a kernel that adds up PART from `folder`'s part.h, a
/// constant in its source, a macro from its options and a baked value, and returns the result.
template <class Sum>
void expect_a_rebuild_for_each_change(const scratch_directory& folder, const Sum& sum) {
  folder.write("part.h", "#define PART 1000\n");
  EXPECT_EQ(sum("100", "10", 1), 1111);
  const std::size_t entries = cache_entries();
  EXPECT_EQ(sum("100", "10", 1), 1111);
  EXPECT_EQ(cache_entries(), entries);
  EXPECT_EQ(sum("100", "10", 2), 1112);
  EXPECT_EQ(sum("100", "20", 2), 1122);
  EXPECT_EQ(sum("200", "20", 2), 1222);
  folder.write("part.h", "#define PART 2000\n");
  EXPECT_EQ(sum("200", "20", 2), 2222);
}
