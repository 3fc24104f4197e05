#include "support/trace.hpp"

#include <atomic>

namespace constmem::detail {
namespace {

std::atomic<const trace_range::profiler*> installed_hooks{nullptr};

}  // namespace

void trace_range::install(const profiler& hooks) noexcept { installed_hooks = &hooks; }

trace_range::trace_range(const char* name) noexcept : hooks_{installed_hooks.load()} {
  if (hooks_ != nullptr) hooks_->begin(name);
}

trace_range::~trace_range() {
  if (hooks_ != nullptr) hooks_->end();
}

}  // namespace constmem::detail
