#pragma once

#include <constmem/placements.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <vector>

namespace constmem::detail {

class tuner;

/// Every tuner of the process, for `placements` and `retune`.
class selector_registry {
 public:
  static selector_registry& get();

  void add(tuner& added);
  void remove(tuner& removed) noexcept;

  std::vector<placement> report();
  void forget();
  [[nodiscard]] bool trusts_earlier_runs() const { return !retuned_; }

 private:
  std::mutex lock_;
  std::list<tuner*> tuners_;
  std::atomic<bool> retuned_{false};
};

}  // namespace constmem::detail
