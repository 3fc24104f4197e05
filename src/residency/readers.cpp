#include "residency/readers.hpp"

#include <algorithm>

namespace constmem::detail {

bool observer::must_wait(const fence& other) {
  timeline* line = other.line.get();
  if (line == nullptr || line == own_ || line->known_passed(other.number)) return false;
  if (!asks_) return true;
  const auto seen = std::ranges::find(pending_, line, &decltype(pending_)::value_type::first);
  if (seen != pending_.end() && seen->second <= other.number) return true;
  if (line->has_passed(other.number)) return false;
  if (seen == pending_.end()) {
    pending_.emplace_back(line, other.number);
  } else {
    seen->second = other.number;
  }
  return true;
}

bool readers::blocks(observer& writer) const {
  return std::ranges::any_of(uses_, [&](const use& each) {
    return writer.concerns(each.where) && writer.must_wait(each.until);
  });
}

bool readers::includes(const timeline* line) const {
  return std::ranges::any_of(uses_, [&](const use& each) { return each.until.line.get() == line; });
}

bool readers::stalls(const observer& writer) const {
  return std::ranges::any_of(uses_, [&](const use& each) { return writer.must_stall(each.until); });
}

void readers::collect_blockers(observer& writer, std::vector<fence>& found) const {
  for (const use& each : uses_) {
    if (writer.concerns(each.where) && writer.must_wait(each.until)) found.push_back(each.until);
  }
}

void readers::prepare_note() {
  const auto coming = static_cast<std::size_t>(pins + holds) + 1;
  if (uses_.size() + coming <= uses_.capacity()) return;
  // Streams come and go without telling us, so their entries are dropped before the list grows.
  observer host;
  for (use& each : uses_) {
    if (!host.must_wait(each.until)) each.until = {};
  }
  std::erase_if(uses_, [](const use& each) { return !each.until.line; });
  uses_.reserve(2 * (uses_.size() + coming));
}

void readers::note(const std::shared_ptr<timeline>& line, std::uint64_t number,
                   bank_id where) noexcept {
  for (use& each : uses_) {
    if (each.until.line == line && each.where == where) {
      each.until.number = std::max(each.until.number, number);
      return;
    }
  }
  uses_.push_back({{line, number}, where});
}

void readers::inherit(const readers& former, observer& host) {
  uses_.reserve(uses_.size() + former.uses_.size());
  for (const use& each : former.uses_) {
    if (host.must_wait(each.until)) note(each.until.line, each.until.number, each.where);
  }
}

void readers::forget(bank_id where) noexcept {
  std::erase_if(uses_, [&](const use& each) { return each.where == where; });
}

}  // namespace constmem::detail
