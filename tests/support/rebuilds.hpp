#pragma once

#include <constmem/cache.hpp>

#include <gtest/gtest.h>

#include <string>

#include "support/scratch_directory.hpp"

inline std::size_t cache_entries() { return constmem::cache_usage().entries; }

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

  // The compiler looks for a link's neighbour beside the link.
  const scratch_directory elsewhere;
  std::filesystem::create_directory(folder.path / "inner");
  std::filesystem::create_symlink(elsewhere.write("real.h", "#include \"neighbour.h\"\n"),
                                  folder.path / "inner/link.h");
  folder.write("part.h", "#include \"inner/link.h\"\n");
  for (const int part : {3000, 4000}) {
    folder.write("inner/neighbour.h", "#define PART " + std::to_string(part) + "\n");
    EXPECT_EQ(sum("200", "20", 2), part + 222);
  }
}
