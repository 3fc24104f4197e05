#pragma once

#include <constmem/placements.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <vector>

namespace constmem::detail {

class selector;

/// Every selector of the process, for `placements`, `retune` and the end of the process.
class selector_registry {
 public:
  static selector_registry& get();

  void add(selector& added);
  void remove(selector& removed) noexcept;

  std::vector<placement> report();
  void forget();
  void save() noexcept;
  [[nodiscard]] bool trusts_earlier_runs() const { return !retuned_; }

 private:
  std::mutex lock_;
  std::list<selector*> selectors_;
  std::atomic<bool> retuned_{false};
};

}  // namespace constmem::detail
