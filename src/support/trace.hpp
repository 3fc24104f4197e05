#pragma once

#include <constmem/detail/export.hpp>

namespace constmem::detail {

/// A named range in a profiler's timeline, if a back end has installed a profiler.
class CONSTMEM_API trace_range {
 public:
  struct profiler {
    void (*begin)(const char* name);
    void (*end)();
  };

  /// `hooks` must live for ever.
  static void install(const profiler& hooks) noexcept;

  explicit trace_range(const char* name) noexcept;
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();

 private:
  const profiler* hooks_;
};

}  // namespace constmem::detail
