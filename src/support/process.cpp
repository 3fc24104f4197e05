#include "support/process.hpp"

#include <pthread.h>

namespace constmem::detail {
namespace {

bool forked = false;  // Written only while the child has one thread.

}  // namespace

bool is_forked_child() noexcept { return forked; }

void watch_for_fork() noexcept {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

}  // namespace constmem::detail
