#include <constmem/cuda/detail/lease_state.hpp>
#include <constmem/cuda/usage.hpp>

#include "cuda/gpu_test.hpp"

namespace promises {
namespace {

class cuda_stream final : public stream {
 public:
  cuda_stream(tally* counts, stream_pause& pause) : counts_{counts}, pause_{pause} {}

  void launch(const std::string& form, const numbers& table, expectation expected) override {
    checker::launch(form, stream_.get(), table, expected, counts_, 2000);
  }
  std::shared_ptr<void> lease(const numbers& table) override {
    return std::make_shared<constmem::detail::lease_state>(table.snapshot(), stream_.get(), false);
  }
  void finish() override { stream_.finish(); }
  void pause() override { pause_.pause(stream_.get()); }
  bool resume() override { return pause_.resume(); }

 private:
  owned_stream stream_;
  tally* counts_;
  stream_pause& pause_;
};

class cuda_back_end final : public back_end {
 public:
  cuda_back_end() { slowness = is_light() ? 50 : 1; }

  std::unique_ptr<stream> make_stream() override {
    return std::make_unique<cuda_stream>(counts_.get(), pause_);
  }

  tally take_tally() override {
    const tally total = counts_.read().front();
    counts_.assign({tally{}});
    return total;
  }

  constmem::usage_report usage() override { return constmem::usage(); }

  std::size_t limit_of(const std::string& form) override {
    for (const char* unlimited : {"plain", "choice", "pointer_kernel", "tuned", "known_extents",
                                  "global", "lambda", "jit"}) {
      if (form == unlimited) return 0;
    }
    if (form == "bind") return checker::symbol_bytes;
    if (form.ends_with("baked")) return std::size_t{64} << 10;
    if (form != "parameter" && form != "shared") return usage().capacity;
    // These depend on the kernel's other arguments and on the GPU, so the library's word is tested.
    try {
      checker::launch(form, nullptr, numbers{run_of(0, 1 << 20)}, {}, nullptr);
    } catch (const constmem::capacity_error& refusal) {
      if (refusal.available() > 32'000) return refusal.available();
    }
    throw std::logic_error{"the limit is not plausible"};
  }

 private:
  device_array<tally> counts_{1};
  stream_pause pause_;
};

}  // namespace

std::unique_ptr<back_end> make_back_end() {
  return has_gpu() ? std::make_unique<cuda_back_end>() : nullptr;
}

}  // namespace promises
