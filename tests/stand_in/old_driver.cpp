#include <constmem/cuda/usage.hpp>

#include "stand_in/driver.hpp"
#include "support/errors.hpp"

TEST(old_driver, is_refused_with_the_version_that_is_needed) {
  stand_in::create_context();
  EXPECT_THAT(constmem::usage, fails_with("cuFuncGetParamInfo", "driver 550"));
}
