// Runs the tests with a cache of their own. Exits with 77, which CTest reports as skipped, if every
// test was skipped.

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/scratch_directory.hpp"

int main(int argc, char** argv) {
  const scratch_directory cache;
  setenv("CONSTMEM_CACHE_DIR", cache.path.c_str(), 1);
  setenv("RC_PARAMS", "seed=1", 0);
  unsetenv("CONSTMEM_PLACE");
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  if (RUN_ALL_TESTS() != 0) return 1;
  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  return run.skipped_test_count() > 0 && run.successful_test_count() == 0 ? 77 : 0;
}
