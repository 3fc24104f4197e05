#include "residency/graph_holds.hpp"

#include <algorithm>

namespace constmem::detail {

struct graph_holds::share {
  explicit share(graph_holds& all) : owner{all} { ++owner.shares_; }
  share(const share&) = delete;
  share& operator=(const share&) = delete;

  ~share() {
    others.clear();
    const std::scoped_lock locked{owner.returned_lock_};
    owner.returned_.splice(owner.returned_.end(), copies);
    owner.has_returns_ = true;
    owner.returned_one_.notify_all();
  }

  graph_holds& owner;
  std::list<std::vector<device_copy*>> copies{1};  // One node, so that returning it cannot fail.
  std::vector<graph_property> others;
};

graph_property graph_holds::add(std::uint64_t capture, std::span<device_copy* const> copies,
                                graph_property other) {
  const recent_capture& recent = recent_[capture % recent_.size()];
  const graph_property known = recent.id == capture ? recent.share.lock() : nullptr;
  const auto own = known ? std::static_pointer_cast<share>(known) : std::make_shared<share>(*this);
  if (other && !std::ranges::contains(own->others, other)) own->others.push_back(std::move(other));
  own->copies.front().insert(own->copies.front().end(), copies.begin(), copies.end());
  for (device_copy* each : copies) ++each->holds;
  return known ? nullptr : own;
}

void graph_holds::remember(std::uint64_t capture, const graph_property& given) noexcept {
  recent_[capture % recent_.size()] = {capture, given};
}

void graph_holds::take_back() noexcept {
  if (!has_returns()) return;
  const std::scoped_lock locked{returned_lock_};
  for (const std::vector<device_copy*>& copies : returned_) {
    for (device_copy* each : copies) each->home->drop_hold(*each);
  }
  shares_ -= returned_.size();
  returned_.clear();
  has_returns_ = false;
}

bool graph_holds::await_return() {
  const std::size_t before = shares_;
  if (before == 0) return false;
  std::unique_lock locked{returned_lock_};
  return returned_one_.wait_for(locked, grace_,
                                [&] { return !returned_.empty() || shares_ < before; });
}

}  // namespace constmem::detail
