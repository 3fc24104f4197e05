#pragma once

#include <constmem/cuda/usage.hpp>

#include <atomic>
#include <optional>

#include "cuda/gpu_test.hpp"
#include "support/errors.hpp"

class gpu_test : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "no CUDA device";
  }
};

/// Ends by checking that `launches` kernels ran and that all read what they should.
class checked_gpu_test : public gpu_test {
 protected:
  void SetUp() override {
    gpu_test::SetUp();
    if (!IsSkipped()) counts_.emplace(1);
  }

  void TearDown() override {
    if (!counts_) return;
    EXPECT_EQ(counts_->read().front(), (promises::tally{launches, 0}));
  }

  /// For a kernel that the test launches by itself.
  promises::tally* count_one() {
    ++launches;
    return counts();
  }
  [[nodiscard]] promises::tally* counts() const { return counts_ ? counts_->get() : nullptr; }

  void check(const std::string& form, const owned_stream& stream, int first, int count,
             int spin = 0) {
    const promises::numbers table{promises::run_of(first, static_cast<std::size_t>(count))};
    checker::launch(form, stream.get(), table, {first, count}, count_one(), spin);
  }

  std::atomic<unsigned> launches{0};

 private:
  std::optional<device_array<promises::tally>> counts_;
};
