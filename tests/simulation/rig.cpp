#include "simulation/rig.hpp"

#include <stdexcept>

namespace simulation {
namespace {

using constmem::detail::claim;

expected_read expect_at(address start, const table_values& values) {
  if (values.bytes > 0 && start % values.alignment != 0)
    throw std::logic_error{"a table is misaligned"};
  return {start, {values.host.data(), values.host.data() + values.bytes}};
}

}  // namespace

std::vector<std::uint32_t> pattern(std::size_t bytes, std::uint32_t tag) {
  std::vector<std::uint32_t> values(bytes / sizeof(std::uint32_t));
  std::iota(values.begin(), values.end(), tag * 2654435761U);
  return values;
}

rig::rig(unsigned seed, std::size_t memory_bytes) : device{seed, memory_bytes} {
  for (bank& each : modules) each = state.add_bank(device.map(arena_bytes), arena_bytes);
  for (std::size_t index = 0; index < symbols_.size(); ++index) {
    symbol_addresses_[index] = device.map(symbol_bytes);
    symbols_[index] = std::make_unique<constmem::detail::symbol>(state, symbol_addresses_[index]);
  }
}

rig::~rig() { device.settle(); }

void rig::launch(const stream_info& stream, const std::vector<operand>& operands,
                 std::size_t module, const std::vector<table_values>& bound,
                 std::size_t first_symbol) {
  std::vector<expected_read> reads;
  std::vector<constmem::detail::symbol::fill> fills;
  for (std::size_t index = first_symbol; const table_values& each : bound) {
    fills.push_back({symbols_.at(index).get(), &each});
    reads.push_back(expect_at(symbol_addresses_[index++], each));
  }
  std::vector<claim> claims;
  claims.reserve(operands.size() + fills.size());
  for (const operand& each : operands)
    claims.push_back({&each.values, each.in_arena ? modules.at(module) : bank{}});

  claims.resize(operands.size() + fills.size());
  const auto kernel = [&](void* target) {
    for (const claim& each : std::span{claims}.first(operands.size())) {
      reads.push_back(expect_at(each.where.value_or(bank{}).base + each.start, *each.values));
    }
    device.run_kernel(target, std::move(reads));
  };
  if (!fills.empty()) return constmem::detail::symbol::launch(stream, fills, claims, kernel);
  const constmem::detail::reservation reserved{state, stream, claims};
  kernel(stream.handle);
}

void rig::read_lease(held_range& lease, const stream_info& stream, const bank& module) {
  device.run_kernel(stream.handle, {expect_at(module.base + lease.view(stream), lease.values())});
}

}  // namespace simulation
