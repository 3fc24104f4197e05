#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#include <constmem/opencl.hpp>

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "support/places.hpp"

/// The devices of the first platform whose name holds CONSTMEM_TEST_PLATFORM.
inline std::vector<cl::Device> test_devices() {
  const char* wanted = std::getenv("CONSTMEM_TEST_PLATFORM");
  cl_uint count = 0;
  std::vector<cl::Platform> platforms;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0)
    cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (const cl::Platform& each : platforms) {
    if (each.getInfo<CL_PLATFORM_NAME>().find(wanted == nullptr ? "" : wanted) == std::string::npos)
      continue;
    each.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    break;
  }
  return devices;
}

/// Oclgrind runs a queue only when it is flushed, on the calling thread, and is not thread-safe.
inline bool is_oclgrind(const cl::Device& device) {
  return device.getInfo<CL_DEVICE_NAME>().starts_with("Oclgrind");
}

class opencl_test : public testing::Test {
 protected:
  void SetUp() override {
    if (test_devices().empty()) GTEST_SKIP() << "no OpenCL device";
    device = test_devices().front();
    context = cl::Context{device};
    queue = cl::CommandQueue{context, device};
  }

  template <class T>
  cl::Buffer buffer_of(std::vector<T> values) {
    return {context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
            values.data()};
  }

  template <class T>
  std::vector<T> read(const cl::Buffer& buffer) {
    std::vector<T> values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(T));
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(T), values.data());
    return values;
  }

  cl::Kernel build(const std::string& source, const char* options = "") {
    cl::Program program{context, source};
    program.build(options);
    return {program, "run"};
  }

  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;
};
