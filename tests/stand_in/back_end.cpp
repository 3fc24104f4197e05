// The CUDA back end, on the stand-in driver.

#include <constmem/cuda/detail/launch_request.hpp>
#include <constmem/cuda/detail/lease_state.hpp>
#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/cuda/usage.hpp>
#include <constmem/placements.hpp>
#include <constmem/table.hpp>

#include <cuda.h>

#include <thread>

#include "stand_in/file.hpp"
#include "support/errors.hpp"

namespace constmem::detail {
namespace {

using stand_in::state;

constexpr std::size_t mib = 1 << 20;
void* const primary = stand_in::create_context();

const view_layout as_pointer[] = {{view_kind::pointer, 0, 0, {}}};
thread_local int last_read = 0;
const stand_in::kernel read_first{"read_first", [](void** parameters, unsigned) {
                                    last_read = **static_cast<const int**>(parameters[0]);
                                    return 0;
                                  }};

template <class Table>
void submit(compiled_kernel kernel, const Table& values) {
  static constexpr argument_type type = type_of<Table>();
  kernel.types = &type;
  argument_list<1, 1> list;
  list.add_table(type_of<Table>(), values);
  launch_compiled(kernel, {1, 1}, list.describe(launch_mode::launch));
}

table<int> table_of(int value, std::size_t bytes) {
  return table{std::vector(bytes / sizeof(int), value)};
}

int launch_and_read(const table<int>& values) {
  const void* stub = &read_first;
  submit({&stub, as_pointer, nullptr, false}, values);
  return last_read;
}

/// Each test has a context of its own.
class cuda_back_end : public testing::Test {
 protected:
  void SetUp() override { context = stand_in::create_context(); }
  void TearDown() override {
    stand_in::destroy_context(context);
    state().has_pools = state().free_waits = true;
    state().memory_bytes = std::size_t{1} << 32;
    EXPECT_EQ(state().misuses, 0);
  }

  void* context = nullptr;
};

TEST_F(cuda_back_end, works_with_no_memory_pools) {
  state().has_pools = false;
  for (int value = 0; value < 3000; ++value)
    ASSERT_EQ(launch_and_read(table_of(value, 1024)), value);
  const std::size_t before = state().allocated_bytes;
  EXPECT_EQ(launch_and_read(table_of(7, 32 * mib)), 7);
  EXPECT_EQ(state().allocated_bytes, before);
}

TEST_F(cuda_back_end, a_destroyed_context_keeps_no_large_table_and_is_never_asked_anything) {
  const table large = table_of(1, 32 * mib);
  const table small = table_of(2, 1024);
  launch_and_read(small);
  const std::size_t before = state().allocated_bytes;
  for (int round = 0; round < 3; ++round) {
    void* passing = stand_in::create_context();
    EXPECT_EQ(launch_and_read(large) + launch_and_read(small), 3);
    resize_global(&numbers, 8 * mib, sizeof(int));
    lease_state held{small.snapshot(), cudaStreamLegacy, false};
    stand_in::destroy_context(passing);
    stand_in::make_current(context);
    EXPECT_LE(state().allocated_bytes, before + 8 * mib);
    EXPECT_THAT([&] { return held.view(); }, fails_with("context destroyed"));
  }
}

TEST_F(cuda_back_end, cached_tables_give_way_on_a_full_device_and_a_refusal_loses_nothing) {
  usage();
  state().memory_bytes = state().allocated_bytes + 32 * mib;
  const std::array tables{table_of(1, 16 * mib), table_of(2, 16 * mib), table_of(3, 16 * mib)};
  for (int value = 0; const table<int>& each : tables) EXPECT_EQ(launch_and_read(each), ++value);
  EXPECT_THAT([] { launch_and_read(table_of(4, 33 * mib)); }, fails_with("out of device memory"));
  EXPECT_EQ(launch_and_read(tables.front()), 1);
}

TEST_F(cuda_back_end, waits_for_a_device_that_is_full_or_whose_free_does_not_wait) {
  const int value = 5;
  const auto synchronises = [&] {
    const int before = state().context_synchronisations;
    assign_global(&numbers, &value, 1, sizeof value);
    return state().context_synchronisations > before;
  };
  EXPECT_FALSE(synchronises());
  state().memory_bytes = state().allocated_bytes.load();
  EXPECT_TRUE(synchronises());

  state().memory_bytes = std::size_t{1} << 32;
  state().free_waits = false;
  stand_in::destroy_context(std::exchange(context, stand_in::create_context()));
  EXPECT_TRUE(synchronises());
}

TEST_F(cuda_back_end, a_refused_launch_names_the_kernel_and_the_next_is_right) {
  static const stand_in::kernel refused{"refused_kernel",
                                        [](void**, unsigned) { return CUDA_ERROR_INVALID_VALUE; }};
  const table values{9};
  const void* stub = &refused;
  EXPECT_THAT([&] { submit({&stub, as_pointer, nullptr, false}, values); },
              fails_with("launching refused_kernel", "refused"));
  EXPECT_EQ(launch_and_read(values), 9);
}

TEST_F(cuda_back_end, a_trial_that_the_driver_refuses_runs_in_the_safest_place) {
  static int sum = 0;
  static const stand_in::kernel entry{"entry<function, constmem::detail::variant<0>>",
                                      [](void** parameters, unsigned shared_bytes) {
                                        if (shared_bytes > 0)
                                          return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
                                        sum += **static_cast<const int**>(parameters[1]);
                                        return CUDA_SUCCESS;
                                      }};
  const std::array<const void*, 3> stubs{&entry, &entry, &entry};
  const table values{1};
  for (int round = 0; round < 200; ++round)
    submit({stubs.data(), as_pointer, nullptr, true}, placed<place::global, place::shared>(values));
  EXPECT_EQ(sum, 200);
  const std::vector<placement> all = placements();
  const placement& outcome = all.at(all.at(0).fresh ? 1 : 0);
  EXPECT_TRUE(outcome.settled);
  EXPECT_THAT(outcome.candidates.at(1).outcome, testing::HasSubstr("launching function"));
}

TEST_F(cuda_back_end, plugins_come_and_go_beside_globals_leases_and_launches) {
  const auto repeatedly = [&](auto body) {
    return std::jthread{[this, body] {
      stand_in::make_current(context);
      for (int round = 1; round <= 300; ++round) body(round);
    }};
  };
  resize_global(&numbers, 1, sizeof(int));
  const lease_state held{table{1}.snapshot(), cudaStreamLegacy, false};
  {
    const std::array threads{
        repeatedly([](int round) {
          resize_global(&numbers, static_cast<std::size_t>(round), sizeof(int));
        }),
        repeatedly([](int) { dlclose(dlopen(PLUGIN_PATH, RTLD_NOW)); }),
        repeatedly([](int round) { EXPECT_EQ(launch_and_read(table{round}), round); }),
        repeatedly([](int) { EXPECT_GT(usage().used, 0U); })};
  }
  EXPECT_EQ(dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD), nullptr);
  void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
  EXPECT_EQ(reinterpret_cast<std::size_t (*)()>(dlsym(plugin, "numbers_in_plugin"))(), 300U);
  dlclose(plugin);
}

}  // namespace
}  // namespace constmem::detail
