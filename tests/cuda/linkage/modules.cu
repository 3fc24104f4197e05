// Built with and without -rdc.

#include <constmem/cuda/jit.hpp>

#include <dlfcn.h>

#include <filesystem>
#include <thread>

#include "cuda/fixture.hpp"
#include "cuda/linkage/parts.cuh"

namespace modules_test {

using constmem::table;
using testing::Each;
using testing::ElementsAre;
using modules = gpu_test;

/// A library with hidden symbols and a CUDA runtime of its own.
class plugin {
 public:
  explicit plugin(const std::string& name)
      : path_{std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib" /
              ("lib" + name + ".so")},
        handle_{dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)} {
    if (handle_ == nullptr) throw std::runtime_error{dlerror()};
  }
  plugin(const plugin&) = delete;
  plugin& operator=(const plugin&) = delete;
  ~plugin() {
    dlclose(handle_);
    EXPECT_EQ(dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr) << "still loaded";
  }

  [[nodiscard]] part get() const {
    return reinterpret_cast<part (*)()>(dlsym(handle_, "part_in_plugin"))();
  }

 private:
  std::filesystem::path path_;
  void* handle_;
};

void expect_seen_by(const part& each, const table<int>& values, constmem::constant_span<int> view) {
  const device_array<int> out{4};
  constmem::launch(each.plain_kernel, {1, 1}, values, out.get() + 3);
  constmem::launch(each.kernel, {1, 1}, values, out.get());
  each.launch_table(values, out.get() + 1);
  each.launch_view(view, out.get() + 2, cudaStreamLegacy);
  EXPECT_THAT(out.read(), Each(values.values()[0] + values.values()[values.size() - 1]));
}

TEST_F(modules, one_update_reaches_files_libraries_and_run_time_source) {
  const constmem::jit::program program{
      "__global__ void read(constmem::constant_span<int> values, int* out) { *out = values[0] + "
      "values[2]; }"};
  table values{1, 0, 20};
  const device_array<int> out{2};
  for (const int last : {300, 4000}) {
    values.update(2, {last});
    const constmem::lease held{values};
    for (const part& each : {part_in_file(), part_with_small_arena(), part_in_library()})
      expect_seen_by(each, values, held.view());
    constmem::launch(program.kernel("read"), {1, 1},
                     constmem::placed<constmem::place::constant>(values), out.get());
    constmem::launch(program.kernel("read"), {1, 1}, held.view(), out.get() + 1);
    EXPECT_THAT(out.read(), Each(1 + last));
  }
}

#ifndef __CUDACC_RDC__
TEST_F(modules, each_has_the_arena_that_it_asked_for) {
  const table large{promises::run_of(1, 2000)};
  const device_array<int> out{2};
  part_in_file().launch_table(large, out.get());
  EXPECT_THAT([&] { part_with_small_arena().launch_table(large, out.get()); },
              fails_with<constmem::capacity_error>("8000", "4096"));
  EXPECT_EQ(constmem::usage().capacity, 4096U);
  launch_beside_a_large_symbol(large, out.get() + 1);
  EXPECT_THAT(out.read(), ElementsAre(2001, 2));
}
#endif

TEST_F(modules, plugins_come_and_go_around_a_lease) {
  const table values{5, 60};
  const constmem::lease held{values};
  const constmem::constant_span<int> view = held.view();
  const plugin staying{"plugin_a"};
  for (int round = 0; round < 3; ++round) {
    const plugin passing{"plugin_b"};
    const device_array<int> out{1};
    passing.get().launch_view(view, out.get(),
                              cudaStreamLegacy);  // Before any call of the library.
    EXPECT_THAT(out.read(), ElementsAre(65));
    expect_seen_by(passing.get(), values, view);
    expect_seen_by(staying.get(), values, view);
  }
  expect_seen_by(staying.get(), values, view);
  expect_seen_by(part_in_file(), values, view);
}

TEST_F(modules, stream_zero_is_what_the_callers_file_says) {
  const device_array<int> out{2};
  const table values{1, 2};
  launch_on_per_thread_stream(values, out.get());
  // Only the per-thread stream can be captured, and then the legacy stream must stay unused.
  cudaGraph_t graph = nullptr;
  must(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
  launch_on_per_thread_stream(values, out.get());
  must(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  std::size_t nodes = 0;
  must(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1U);
  must(cudaGraphDestroy(graph));
  EXPECT_EQ(constmem::launch_config{}.stream.get(), cudaStreamLegacy);

  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([thread] {
      const device_array<int> sums{200};
      for (int round = 0; round < 200; ++round) {
        const table own{promises::run_of(round, 500)};
        thread == 0 ? constmem::launch(part_in_file().kernel, {1, 1}, own, sums.get() + round)
                    : launch_on_per_thread_stream(own, sums.get() + round);
      }
      for (int round = 0; const int sum : sums.read()) ASSERT_EQ(sum, 2 * round++ + 499);
    });
  }
}

__global__ void add_slowly(int amount) {
  for (const long long until = clock64() + 50'000'000; clock64() < until;) {
  }
  totals[0] += amount;
}

TEST_F(modules, globals_are_reached_by_name_from_every_module) {
  totals.assign({1, 2});
  current_settings.assign({std::vector(100'000, 10)});
  const plugin late{"plugin_a"};
  for (const part& each : {late.get(), part_in_file(), part_with_small_arena(), part_in_library()})
    each.add_step();
  EXPECT_THAT(totals.to_host(), ElementsAre(41, 42));
  current_settings.assign({{100}});
  late.get().add_step();
  EXPECT_THAT(totals.to_host(), ElementsAre(141, 142));
}

TEST_F(modules, a_global_is_resized_behind_running_kernels_and_survives_a_failure) {
  const device_array<int> neighbour{1};  // So that the library's barrier frees no whole page.
  totals.assign({1, 2});
  const owned_stream stream;
  add_slowly<<<1, 1, 0, stream.get()>>>(10);
  totals.resize(3);
  EXPECT_THAT([] { totals.resize(std::size_t{1} << 40); }, fails_with("out of device memory"));
  add_slowly<<<1, 1, 0, stream.get()>>>(100);
  EXPECT_THAT(totals.to_host(), ElementsAre(111, 2, 0));
  totals.resize(0);
  EXPECT_EQ(totals.size(), 0U);
  EXPECT_EQ(totals.data(), nullptr);
}

TEST_F(modules, changing_a_global_does_not_break_another_threads_capture) {
  const owned_stream stream;
  const owned_stream busy;
  totals.assign({1});
  add_slowly<<<1, 1, 0, busy.get()>>>(10);
  const captured_graph work{stream, [&] {
                              std::jthread{[] {
                                EXPECT_NO_THROW(totals.resize(2));
                                EXPECT_NO_THROW(EXPECT_THAT(totals.to_host(), ElementsAre(11, 0)));
                              }}.join();
                              add_slowly<<<1, 1, 0, stream.get()>>>(100);
                            }};
  work.replay(stream);
  EXPECT_THAT(totals.to_host(), ElementsAre(111, 0));
}

static __device__ int launches_here;

static __device__ void add_in_every_way(cuda::std::span<const int> values) {
  totals[0] += values[0] + ++launches_here;
}

TEST_F(modules, code_that_is_built_at_run_time_shares_private_variables_and_globals) {
  totals.assign({0});
  constmem::launch<add_in_every_way>({1, 1}, table{10});
  constmem::launch<add_in_every_way>({1, 1}, constmem::known(table{100}));
  EXPECT_THAT(totals.to_host(), ElementsAre(113));
}

TEST_F(modules, a_global_starts_empty_again_after_a_reset) {
  totals.assign({1, 2});
  must(cudaDeviceReset());
  EXPECT_EQ(totals.size(), 0U);
  totals.resize(1);
  add_slowly<<<1, 1>>>(5);
  EXPECT_THAT(totals.to_host(), ElementsAre(5));
}

}  // namespace modules_test
