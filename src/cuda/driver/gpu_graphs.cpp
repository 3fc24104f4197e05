// The part of the device interface that deals with graphs.

#include <array>
#include <memory>

#include "cuda/driver/gpu.hpp"

namespace constmem::detail::cuda {
namespace {

// As PTX, because the library is built without nvcc.
constexpr const char* swap_ptx = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry constmem_symbol_lock(.param .u64 word, .param .u32 from, .param .u32 to) {
  .reg .u64 %word;
  .reg .u32 %from, %to, %seen;
  .reg .pred %busy;
  ld.param.u64 %word, [word];
  ld.param.u32 %from, [from];
  ld.param.u32 %to, [to];
again:
  atom.global.cas.b32 %seen, [%word], %from, %to;
  setp.ne.u32 %busy, %seen, %from;
  @%busy nanosleep.u32 200;
  @%busy bra again;
  ret;
})";

}  // namespace

void gpu::swap_word(void* stream, address word, unsigned from, unsigned to) {
  constexpr std::string_view doing = "ordering a launch among graphs";
  const relaxed_capture relaxed;
  if (swap_kernel_ == nullptr) {  // Threads that race each load it, which is harmless.
    const own_context entered{*this};
    CUmodule module = nullptr;
    CUfunction loaded = nullptr;
    check(driver().cuModuleLoadData(&module, swap_ptx), doing);
    check(driver().cuModuleGetFunction(&loaded, module, "constmem_symbol_lock"), doing);
    swap_kernel_ = loaded;
  }
  const CUlaunchConfig one_thread{1, 1, 1, 1, 1, 1, 0, resolve(stream), nullptr, 0};
  std::array<void*, 3> parameters{&word, &from, &to};
  check(driver().cuLaunchKernelEx(&one_thread, swap_kernel_, parameters.data(), nullptr), doing);
}

void gpu::queue_as_one(void* stream, const std::function<void(void*)>& describe) {
  constexpr std::string_view doing = "ordering a launch among graphs";
  const relaxed_capture relaxed;
  const std::scoped_lock locked{batch_lock_};
  // A graph for a green context must be captured there. Otherwise the driver interleaves its
  // commands with another graph's, and a symbol's lock is never returned.
  const bool is_green = is_green_context();
  CUstream batch = is_green ? nullptr : batch_stream_;
  if (batch == nullptr) check(driver().cuStreamCreate(&batch, CU_STREAM_NON_BLOCKING), doing);
  if (!is_green) batch_stream_ = batch;
  const std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy)> temporary{
      is_green ? batch : nullptr, driver().cuStreamDestroy};
  check(driver().cuStreamBeginCapture(batch, CU_STREAM_CAPTURE_MODE_RELAXED), doing);
  std::exception_ptr failure;
  try {
    describe(batch);
  } catch (...) {
    failure = std::current_exception();
  }
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUresult status = driver().cuStreamEndCapture(batch, &graph);
  if (!failure && status == CUDA_SUCCESS)
    status = driver().cuGraphInstantiateWithFlags(&executable, graph, 0);
  if (executable != nullptr) {
    status = driver().cuGraphLaunch(executable, resolve(stream));
    driver().cuGraphExecDestroy(executable);  // The driver frees it when it has run.
  }
  if (graph != nullptr) driver().cuGraphDestroy(graph);
  if (failure) std::rethrow_exception(failure);
  check(status, doing);
}

void gpu::give_to_graph(void* stream, graph_property property) {
  CUgraph graph = captured_graph(stream);
  auto kept = std::make_unique<graph_property>(std::move(property));
  CUuserObject object = nullptr;
  const CUhostFn destroy = [](void* owned) { delete static_cast<graph_property*>(owned); };
  check(driver().cuUserObjectCreate(&object, kept.get(), destroy, 1,
                                    CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "giving a table to a graph");
  static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value): now the object's.
  const CUresult retained = driver().cuGraphRetainUserObject(graph, object, 1, 0);
  driver().cuUserObjectRelease(object, 1);
  check(retained, "giving a table to a graph");
}

}  // namespace constmem::detail::cuda
