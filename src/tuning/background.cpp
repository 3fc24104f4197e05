#include "tuning/background.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "support/trace.hpp"

namespace constmem::detail {
namespace {

struct compile_queue {
  std::mutex lock;
  std::condition_variable went_idle;
  std::deque<std::weak_ptr<compile_job>> waiting;
  bool has_thread = false;  // The thread ends when it runs out of work.
  bool is_stopped = false;
};

compile_queue& queue() {
  static compile_queue& once = *new compile_queue;
  return once;
}

void work() {
  compile_queue& jobs = queue();
  std::unique_lock locked{jobs.lock};
  while (!jobs.waiting.empty() && !jobs.is_stopped) {
    const std::weak_ptr<compile_job> next = std::move(jobs.waiting.front());
    jobs.waiting.pop_front();
    locked.unlock();
    if (const std::shared_ptr<compile_job> job = next.lock()) job->run();
    locked.lock();
  }
  jobs.has_thread = false;
  // Only then have the compilers' thread-local objects been destroyed.
  std::notify_all_at_thread_exit(jobs.went_idle, std::move(locked));
}

}  // namespace

void compile_job::run() noexcept {
  const trace_range traced{"constmem bake"};
  microseconds = time_on_host([&] {
    try {
      code->compile();
    } catch (const std::exception& cause) {
      failure = cause.what();
    }
  });
  is_done = true;
}

void compile_in_background(const std::shared_ptr<compile_job>& job) {
  const std::scoped_lock locked{queue().lock};
  if (queue().is_stopped) return;
  queue().waiting.push_back(job);
  if (queue().has_thread) return;
  std::thread{work}.detach();
  queue().has_thread = true;
}

void stop_compiling() noexcept {
  std::unique_lock locked{queue().lock};
  queue().is_stopped = true;
  queue().went_idle.wait(locked, [] { return !queue().has_thread; });
}

}  // namespace constmem::detail
