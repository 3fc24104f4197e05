#include "promises/back_end.hpp"

#include <mutex>

#include "opencl/test_device.hpp"

namespace promises {
namespace {

namespace opencl = constmem::opencl;
using constmem::place;
using constmem::placed;

constexpr std::size_t threads = 32;

constexpr const char* source = R"(
#define CHECK(size)                                                             \
  if (first < 0) { first = values[0]; count = first % 200 + 1; }                \
  bool bad = (size) != count;                                                   \
  for (int i = get_local_id(0); i < count && !bad; i += get_local_size(0)) bad = values[i] != first + i; \
  local int any_bad;                                                            \
  if (get_local_id(0) == 0) any_bad = 0;                                        \
  barrier(CLK_LOCAL_MEM_FENCE);                                                 \
  if (bad) atomic_inc(&any_bad);                                                \
  barrier(CLK_LOCAL_MEM_FENCE);                                                 \
  if (get_local_id(0) == 0) { atomic_inc(counts); if (any_bad) atomic_inc(counts + 1); }

kernel void plain(constant int* values, int first, int count, global uint* counts) { CHECK(count) }
#ifdef CONSTMEM_TABLE
kernel void placed(CONSTMEM_TABLE(int, values), int first, int count, global uint* counts) {
  CHECK(CONSTMEM_SIZE(values))
}
#endif
)";

/// Made once, as building is slow.
struct shared_objects {
  shared_objects() { plain_program.build(); }

  cl::Device device = test_devices().front();
  cl::Context context{device};
  cl::Program plain_program{context, source};
  opencl::program program{context, source};
};

/// A stream has its own counts, because OpenCL lets only one queue write a buffer at a time.
struct counted_queue {
  cl::CommandQueue queue;
  cl::Buffer counts;
};

class opencl_stream final : public stream {
 public:
  opencl_stream(shared_objects& objects, cl::Kernel kernel, counted_queue own)
      : objects_{objects},
        kernel_{std::move(kernel)},
        queue_{std::move(own.queue)},
        counts_{std::move(own.counts)} {}

  void launch(const std::string& form, const numbers& table, expectation expected) override {
    const opencl::launch_config config{queue_, threads, threads};
    const auto run = [&](const auto& kernel, const auto& values) {
      opencl::launch(kernel, config, values, expected.first, expected.count, counts_);
    };
    const auto built = objects_.program.kernel("placed");
    if (form == "kernel") return run(kernel_, table);
    if (form == "plain") return run(built, table);
    if (form == "choice")
      return run(built, placed<place::constant, place::shared, place::global>(table));
    if (form == "tuned") return run(built, constmem::tuned(table));
    if (form == "known_extents") return run(built, constmem::known_extents(table));
    if (form == "constant") return run(built, placed<place::constant>(table));
    if (form == "shared") return run(built, placed<place::shared>(table));
    if (form == "global") return run(built, placed<place::global>(table));
    if (form == "baked") return run(built, placed<place::baked>(table));

    const opencl::lease held{table, queue_};
    cl::Kernel own{objects_.plain_program, "plain"};
    held.set_arg(own, 0);
    own.setArg(1, expected.first);
    own.setArg(2, expected.count);
    own.setArg(3, counts_);
    queue_.enqueueNDRangeKernel(own, cl::NullRange, threads, threads);
  }

  std::shared_ptr<void> lease(const numbers& table) override {
    return std::make_shared<opencl::lease>(table, queue_);
  }
  void finish() override { queue_.finish(); }

  void pause() override {
    if (is_oclgrind(objects_.device)) return;
    gate_.emplace(objects_.context);
    const std::vector<cl::Event> gates{*gate_};
    queue_.enqueueBarrierWithWaitList(&gates);
  }

  // A host that waited for the pause would hang, and the test time out.
  bool resume() override {
    if (gate_) gate_->setStatus(CL_COMPLETE);
    return true;
  }

 private:
  shared_objects& objects_;
  cl::Kernel kernel_;
  cl::CommandQueue queue_;
  cl::Buffer counts_;
  std::optional<cl::UserEvent> gate_;
};

class opencl_back_end final : public back_end {
 public:
  explicit opencl_back_end(shared_objects& objects) : objects_{objects} {
    leases_share_room = false;
    has_threads = !is_oclgrind(objects_.device);
    slowness = !has_threads ? 100 : std::getenv("CONSTMEM_TEST_LIGHT") != nullptr ? 20 : 1;
  }

  std::unique_ptr<stream> make_stream() override {
    std::array<cl_uint, 2> zeros{};
    const counted_queue made{{objects_.context, objects_.device},
                             {objects_.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros.data()}};
    const std::scoped_lock locked{lock_};
    queues_.push_back(made);
    return std::make_unique<opencl_stream>(objects_, kernel_, made);
  }

  tally take_tally() override {
    tally total;
    for (const auto& [queue, counts] : queues_) {
      std::array<cl_uint, 2> read{};
      queue.enqueueReadBuffer(counts, CL_TRUE, 0, sizeof read, read.data());
      total = {total.launches + read[0], total.wrong + read[1]};
      read = {};
      queue.enqueueWriteBuffer(counts, CL_TRUE, 0, sizeof read, read.data());
    }
    return total;
  }

  constmem::usage_report usage() override { return opencl::usage(queues_.front().queue); }

  std::size_t limit_of(const std::string& form) override {
    if (form == "plain" || form == "choice" || form == "tuned" || form == "known_extents" ||
        form == "global")
      return 0;
    if (form == "shared")
      return objects_.device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>() - local_bytes();
    return form == "baked" ? std::size_t{64} << 10 : usage().capacity;
  }

 private:
  [[nodiscard]] std::size_t local_bytes() const {
    return constmem::detail::round_up(
        kernel_.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(objects_.device), 128);
  }

  shared_objects& objects_;
  cl::Kernel kernel_{objects_.plain_program, "plain"};  // One for all threads.
  std::mutex lock_;
  std::vector<counted_queue> queues_;
};

}  // namespace

std::vector<form> forms() {
  return {{"kernel"},   {"lease"},  {"plain"},  {"choice"},     {"tuned"}, {"known_extents", true},
          {"constant"}, {"shared"}, {"global"}, {"baked", true}};
}

std::unique_ptr<back_end> make_back_end() {
  if (test_devices().empty()) return nullptr;
  static shared_objects& objects = *new shared_objects;
  return std::make_unique<opencl_back_end>(objects);
}

}  // namespace promises
