// The OpenCL back end against plain OpenCL calls. Both ask for the launch's event.

#define CL_HPP_ENABLE_EXCEPTIONS
#include <constmem/opencl.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace opencl = constmem::opencl;
using constmem::place;
using constmem::placed;

constexpr std::size_t term_count = 256;

constexpr const char* source = R"(
#define BODY(count) UNROLLED_BODY(count, )
#define UNROLLED_BODY(count, unroll) { const int i = get_global_id(0); const float value = x[i]; float sum = 0; \
                      unroll for (int k = 0; k < (count); ++k) sum = fma(sum, value, terms[k]); y[i] = sum; }
kernel void in_constant(constant float* terms, int count, global const float* x, global float* y) BODY(count)
kernel void in_global(global const float* restrict terms, int count, global const float* x, global float* y) BODY(count)
kernel void in_local(global const float4* restrict from, int count, global const float* x, global float* y, local float4* to) {
  for (int k = get_local_id(0); k < count / 4; k += get_local_size(0)) to[k] = from[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  local const float* terms = (local const float*)to;
  BODY(count)
}
#ifdef CONSTMEM_TABLE
kernel void placed(CONSTMEM_TABLE(float, terms), int limit, global const float* x, global float* y) {
  BODY(min(limit, CONSTMEM_SIZE(terms)))
}
kernel void whole(CONSTMEM_TABLE(float, terms), global const float* x, global float* y) {
  UNROLLED_BODY(CONSTMEM_SIZE(terms), CONSTMEM_UNROLL(terms))
}
#endif
)";

class session {
 public:
  session(const cl::Device& device, std::size_t values)
      : context{device}, queue{context, device}, count{values} {
    plain.build();
  }

  cl::Buffer buffer_of(const std::vector<float>& values,
                       cl_mem_flags flags = CL_MEM_READ_ONLY) const {
    return {context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
            const_cast<float*>(values.data())};
  }

  void enqueue(cl::Kernel& kernel, const cl::Buffer& table, int used) const {
    kernel.setArg(0, table);
    kernel.setArg(1, used);
    kernel.setArg(2, x);
    kernel.setArg(3, y);
    cl::Event done;
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, count, group, nullptr, &done);
  }

  /// Each variant must leave what the first left.
  variant repeated(const std::string& name, int launches, const std::function<void()>& launch) {
    return {name, [=, this] {
              queue.enqueueFillBuffer(y, -1.0F, 0, count * sizeof(float));
              queue.finish();
              const double microseconds = host_microseconds(
                  [&] {
                    for (int each = 0; each < launches; ++each) launch();
                    queue.finish();
                  },
                  launches);
              std::vector<float> result(std::min<std::size_t>(count, 4096));
              queue.enqueueReadBuffer(y, CL_TRUE, 0, result.size() * sizeof(float), result.data());
              if (first_.empty()) first_ = result;
              expect_close(name, result, first_);
              return microseconds;
            }};
  }

  cl::Context context;
  cl::CommandQueue queue;
  std::size_t count;
  std::size_t group = std::min<std::size_t>(count, 256);
  opencl::launch_config config{queue, count, group};
  cl::Program plain{context, source};
  opencl::program program{context, source};
  std::vector<float> terms = random_floats(term_count, 2);
  cl::Buffer x = buffer_of(random_floats(count, 1));
  cl::Buffer y = buffer_of(random_floats(count, 1), CL_MEM_READ_WRITE);

 private:
  std::vector<float> first_;
};

void launches(const compare& in_turn, const cl::Device& device) {
  session on{device, 32};
  cl::Kernel kernel{on.plain, "in_constant"};
  const auto built = on.program.kernel("placed");
  const cl::Buffer buffer = on.buffer_of(on.terms);
  const constmem::table terms{on.terms};
  in_turn(
      {on.repeated("bare", 600, [&] { on.enqueue(kernel, buffer, 4); }),
       on.repeated("kernel", 600, [&] { opencl::launch(kernel, on.config, terms, 4, on.x, on.y); }),
       on.repeated("program", 600,
                   [&] {
                     opencl::launch(built, on.config, placed<place::constant>(terms), 4, on.x,
                                    on.y);
                   }),
       on.repeated("new_buffer", 400, [&] { on.enqueue(kernel, on.buffer_of(on.terms), 4); }),
       on.repeated("fresh", 400, [&] {
         opencl::launch(kernel, on.config, constmem::table{on.terms}, 4, on.x, on.y);
       })});
}

void reads(const compare& in_turn, const cl::Device& device) {
  session on{device, device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU ? 1U << 24 : 1U << 17};
  const cl::Buffer buffer = on.buffer_of(on.terms);
  const constmem::table terms{on.terms};
  const auto by_hand = [&](const std::string& name, const char* function) {
    cl::Kernel kernel{on.plain, function};
    if (name == "hand_shared") kernel.setArg(4, cl::Local(term_count * sizeof(float)));
    return on.repeated(name, 4, [&, kernel]() mutable { on.enqueue(kernel, buffer, term_count); });
  };
  const auto library = [&](const std::string& name, const auto& argument) {
    return on.repeated(name, 4, [&, argument] {
      opencl::launch(on.program.kernel("whole"), on.config, argument, on.x, on.y);
    });
  };
  opencl::tune(on.program.kernel("whole"), on.config, tuned(terms), on.x, on.y);
  in_turn({by_hand("hand_constant", "in_constant"),
           library("constant", placed<place::constant>(terms)), by_hand("hand_global", "in_global"),
           library("global", placed<place::global>(terms)), by_hand("hand_shared", "in_local"),
           library("shared", placed<place::shared>(terms)),
           library("baked", placed<place::baked>(terms)), library("tuned", tuned(terms))});
}

void add(const std::string& vendor, const std::string& platform_name) {
  const auto find_device = [=] {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    std::vector<cl::Device> devices;
    for (const cl::Platform& each : platforms) {
      if (each.getInfo<CL_PLATFORM_NAME>().starts_with(platform_name))
        each.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    }
    if (devices.empty()) throw std::runtime_error{"no device"};
    return devices.front();
  };
  add_case(
      "opencl/" + vendor + "/launches",
      [=](const compare& in_turn) { launches(in_turn, find_device()); }, 21);
  add_case(
      "opencl/" + vendor + "/reads", [=](const compare& in_turn) { reads(in_turn, find_device()); },
      21);
}

[[maybe_unused]] const bool added = (add("NVIDIA", "NVIDIA"), add("PoCL", "Portable"), true);

}  // namespace
}  // namespace bench
