// The user's own kernels.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ranges>
#include <thread>

#include "opencl/test_device.hpp"
#include "support/errors.hpp"

namespace constmem {
namespace {

using testing::ElementsAre;
using user_kernel = opencl_test;

constexpr const char* pick =
    "kernel void run(constant int* t, int at, global int* out) { out[at] = t[0]; }";

TEST_F(user_kernel, takes_raw_handles_local_memory_and_ranges_of_every_form) {
  const cl::Kernel kernel = build(R"(
    kernel void run(constant int* t, local int* scratch, global int* out) {
      scratch[0] = t[get_global_id(1)];
      out[get_global_id(1)] = scratch[0];
    })");
  const cl::Buffer out = buffer_of<int>({0, 0, 0});
  opencl::launch(kernel(), {queue(), {1, 2}, cl::NDRange{1, 1}, {}, {0, 1}}, table{4, 5, 6},
                 cl::Local(4), out())
      .wait();
  EXPECT_THAT(read<int>(out), ElementsAre(0, 5, 6));
}

TEST_F(user_kernel, waits_for_its_list_on_an_out_of_order_queue) {
  if (is_oclgrind(device)) GTEST_SKIP() << "needs work that runs by itself";
  const cl::CommandQueue unordered{context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const cl::Kernel kernel = build(pick);
  const cl::Buffer out = buffer_of<int>({0});
  cl::UserEvent gate{context};
  table values{1};
  const cl::Event first = opencl::launch(kernel, {unordered, 1, {}, {gate}}, values, 0, out);
  values.assign({2});
  const cl::Event second =
      opencl::launch(kernel, {unordered, 1, {}, std::vector{first}}, values, 0, out);
  unordered.flush();
  EXPECT_GT(second.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(), CL_COMPLETE);
  gate.setStatus(CL_COMPLETE);
  second.wait();
  EXPECT_THAT(read<int>(out), ElementsAre(2));
}

TEST_F(user_kernel, threads_share_it_on_an_out_of_order_queue) {
  if (is_oclgrind(device)) GTEST_SKIP() << "needs threads";
  const cl::CommandQueue unordered{context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  const cl::Kernel kernel = build(pick);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      const cl::Buffer out = buffer_of(std::vector(200, -1));
      std::vector<cl::Event> done;
      table<int> own;
      for (int at = 0; at < 200; ++at) {
        own.assign({thread * 1000 + at});
        done = {opencl::launch(kernel, {unordered, 1, {}, done}, own, at, out)};
      }
      cl::WaitForEvents(done);
      EXPECT_TRUE(
          std::ranges::equal(read<int>(out), std::views::iota(thread * 1000, thread * 1000 + 200)));
    });
  }
}

TEST_F(user_kernel, one_table_serves_every_device_and_context) {
  const std::vector<cl::Device> devices = test_devices();
  table values{1};
  for (const cl::Context& each : {cl::Context{devices}, cl::Context{devices.back()}}) {
    context = each;
    const opencl::program program{
        context, "kernel void run(CONSTMEM_TABLE(int, t), global int* out) { out[1] = t[0]; }"};
    for (const cl::Device& member : context.getInfo<CL_CONTEXT_DEVICES>()) {
      queue = cl::CommandQueue{context, member};
      const cl::Buffer out = buffer_of<int>({0, 0});
      const int value = values.values()[0];
      opencl::launch(build(pick), {queue, 1}, values, 0, out);
      opencl::launch(program.kernel("run"), {queue, 1}, values, out);
      values.update(0, {value + 1});
      EXPECT_THAT(read<int>(out), ElementsAre(value, value));
    }
  }
}

TEST_F(user_kernel, constant_arguments_past_the_limit_are_refused_unless_the_driver_is_to_decide) {
  const std::size_t limit = opencl::usage(queue).capacity;
  const table part{std::vector(limit / 64 * 30 / sizeof(int), 2)};
  const cl::Buffer out = buffer_of<int>({0});
  const auto kernel_with = [&](const char* space) {
    return build(
        fmt::format(
            "kernel void run(constant int* a, constant int* b, {} const int* c, global int* out) {{"
            "  *out = a[0] + b[0] + c[0]; }}",
            space),
        "-cl-kernel-arg-info");
  };
  const auto past_the_limit = [&] {
    opencl::launch(kernel_with("constant"), {queue, 1}, part, part, part, out);
  };
  EXPECT_THAT(past_the_limit,
              fails_with<capacity_error>(std::to_string(limit / 64 * 90), std::to_string(limit)));
  opencl::launch(kernel_with("global"), {queue, 1}, part, part, part, out);
  EXPECT_THAT(read<int>(out), ElementsAre(6));

  opencl::enforce_limits(false);
  try {
    past_the_limit();
  } catch (const error& refusal) {
    EXPECT_NE(refusal.status(), 0) << refusal.what();
  }
  opencl::enforce_limits(true);
  queue.finish();
}

TEST_F(user_kernel, one_table_more_than_the_device_allows_is_refused_or_goes_to_global_memory) {
  if (device.getInfo<CL_DEVICE_MAX_CONSTANT_ARGS>() > 9) GTEST_SKIP() << "the device allows more";
  const auto source = [](const char* parameter) {
    std::string parameters;
    for (int index = 0; index < 10; ++index)
      parameters += fmt::format(fmt::runtime(parameter), index);
    return "kernel void run(" + parameters + "global int* out) { *out += t0[0] + t9[0]; }";
  };
  const table t{1};
  const cl::Buffer out = buffer_of<int>({0});
  EXPECT_THAT(
      [&] {
        opencl::launch(build(source("constant int* t{},")), {queue, 1}, t, t, t, t, t, t, t, t, t,
                       t, out);
      },
      fails_with("10 constant tables"));

  const opencl::program program{context, source("CONSTMEM_TABLE(int, t{}),")};
  const std::uint64_t spills = opencl::usage(queue).spills;
  const auto e = placed<place::global, place::constant>(t);
  for (int round = 0; round < 40; ++round)
    opencl::launch(program.kernel("run"), {queue, 1}, e, e, e, e, e, e, e, e, e, e, out).wait();
  EXPECT_THAT(read<int>(out), ElementsAre(80));
  EXPECT_GT(opencl::usage(queue).spills, spills);
}

TEST_F(user_kernel, misuse_names_its_cause_and_the_next_launch_is_right) {
  const cl::Kernel kernel = build(pick);
  const cl::Buffer out = buffer_of<int>({0});
  const table values{7};
  EXPECT_THAT([&] { opencl::launch(kernel, {queue, 1}, values, 0); },
              fails_with("run takes 3 arguments", "has 2"));
  EXPECT_THAT([&] { opencl::launch(kernel, {queue, 1}, values, 0.0, out); },
              fails_with("argument 1 of run", "CL_INVALID_ARG_SIZE"));
  EXPECT_THAT([&] { opencl::launch(kernel, {queue, 1 << 20, 1 << 20}, values, 0, out); },
              fails_with("launching run", "CL_INVALID_WORK"));
  EXPECT_THAT(([&] { opencl::launch(kernel, {queue, {1, 1}, 1}, values, 0, out); }),
              fails_with("dimensions"));
  opencl::lease held{values, queue};
  held.release();
  EXPECT_THAT([&] { held.set_arg(kernel, 0); }, fails_with("released"));
  opencl::launch(kernel, {queue, 1}, values, 0, out);
  EXPECT_THAT(read<int>(out), ElementsAre(7));
}

TEST_F(user_kernel, values_on_the_device_are_copied_in_queue_order) {
  cl::Kernel kernel = build(pick);
  const cl::Buffer made = buffer_of<int>({0});
  const cl::Buffer out = buffer_of<int>({0, 0});
  opencl::launch(kernel, {queue, 1}, table{5}, 0, made);
  const opencl::lease held{opencl::from_device<int>(made, 1), queue};
  opencl::launch(kernel, {queue, 1}, table{6}, 0, made);
  opencl::launch(kernel, {queue, 1}, opencl::from_device<int>(made, 1), 1, out);
  held.set_arg(kernel, 0);
  kernel.setArg(1, 0);
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1);
  EXPECT_THAT(read<int>(out), ElementsAre(5, 6));
}

TEST_F(user_kernel, memory_stays_flat_over_a_million_updates) {
  if (is_oclgrind(device) || std::getenv("CONSTMEM_TEST_LIGHT") != nullptr)
    GTEST_SKIP() << "too slow here";
  const cl::Kernel kernel = build(pick);
  const cl::Buffer out = buffer_of<int>({0});
  table values{std::vector(256, 0)};
  const auto heap_after = [&](int updates) {
    for (int update = 1; update <= updates; ++update) {
      values.update(0, {update});
      opencl::launch(kernel, {queue, 1, 1}, values, 0, out);
      if (update % 100 == 0) queue.finish();
    }
    return mallinfo2().uordblks;
  };
  const std::size_t warm = heap_after(10'000);
  EXPECT_LT(heap_after(1'000'000), warm + (4 << 20));
  EXPECT_THAT(read<int>(out), ElementsAre(1'000'000));
  const std::size_t with_table = opencl::usage(queue).device_bytes;
  values = {};
  EXPECT_EQ(opencl::usage(queue).device_bytes, with_table - 1024);
}

TEST_F(user_kernel, a_forked_child_can_drop_tables_but_not_launch) {
  const cl::Kernel kernel = build(pick);
  const cl::Buffer out = buffer_of<int>({0});
  table values{1};
  opencl::launch(kernel, {queue, 1}, values, 0, out).wait();
  const pid_t child = fork();
  if (child == 0) {
    values = {};
    _exit(testing::Value([&] { opencl::launch(kernel, {queue, 1}, values, 0, out); },
                         fails_with("after fork"))
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(user_kernel, only_the_leases_of_one_kernel_must_fit_together) {
  const std::size_t limit = opencl::usage(queue).capacity;
  const table part{std::vector(limit / 8 * 5 / sizeof(int), 2)};
  const char* source = "kernel void run(constant int* a, constant int* b) {}";
  const cl::Kernel one = build(source);
  const cl::Kernel other = build(source);
  const opencl::lease first{part, queue};
  opencl::lease second{part, queue};
  EXPECT_EQ(opencl::usage(queue).used, limit / 4 * 5);
  first.set_arg(one, 0);
  second.set_arg(other, 0);
  EXPECT_THAT([&] { second.set_arg(one, 1); },
              fails_with<capacity_error>(std::to_string(limit / 8 * 3)));
  second.set_arg(one, 0);
  second.release();
  first.set_arg(one, 1);
  EXPECT_THAT(([&] { opencl::lease{table{std::vector<char>(limit + 1)}, queue}; }),
              fails_with<capacity_error>(std::to_string(limit)));
}

TEST_F(user_kernel, old_versions_behind_a_busy_queue_stop_the_host_at_their_limit) {
  if (is_oclgrind(device)) GTEST_SKIP() << "it runs a queue only on the calling thread";
  const cl::Kernel kernel =
      build("kernel void run(global const int* t, global int* out) { *out += t[0]; }");
  const cl::Buffer out = buffer_of<int>({0});
  table large{std::vector(8 << 20, 0)};
  cl::UserEvent gate{context};
  std::atomic<int> launched{0};
  std::jthread launcher{[&] {
    for (; launched < 12; ++launched) {
      large.update(0, {launched.load()});
      opencl::launch(kernel, {queue, 1, {}, {gate}}, placed<place::global>(large), out);
    }
  }};
  while (launched < 8) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds{300});
  EXPECT_EQ(launched, 8);
  gate.setStatus(CL_COMPLETE);
  launcher.join();
  EXPECT_THAT(read<int>(out), testing::ElementsAre(66));
}

TEST_F(user_kernel, a_table_and_a_lease_may_outlive_main) {
  const auto leave = [&] {
    static const table values{1};
    static const opencl::lease held{values, queue};
    std::exit(0);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace constmem
