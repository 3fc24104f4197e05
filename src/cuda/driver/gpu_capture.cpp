// The part of the device interface that looks into a capture, and rearranges it.

#include <algorithm>
#include <utility>
#include <vector>

#include "cuda/driver/gpu.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::string_view arranging = "arranging a captured launch";

// Past this many nodes, others should get their turn at a symbol.
constexpr int most_nodes_between = 64;

CUgraphNodeType type_of(CUgraphNode node) {
  CUgraphNodeType type{};
  check(driver().cuGraphNodeGetType(node, &type), arranging);
  return type;
}

/// Null unless the node follows exactly one, by an ordinary edge.
CUgraphNode sole_dependency(CUgraphNode node) {
  std::size_t count = 0;
  CUgraphNode found = nullptr;
  check(driver().cuGraphNodeGetDependencies_v2(node, nullptr, nullptr, &count), arranging);
  const bool is_plain = count == 1 && driver().cuGraphNodeGetDependencies_v2(
                                          node, &found, nullptr, &count) == CUDA_SUCCESS;
  return is_plain ? found : nullptr;
}

std::size_t count_dependents(CUgraphNode node) {
  std::size_t count = 0;
  check(driver().cuGraphNodeGetDependentNodes_v2(node, nullptr, nullptr, &count), arranging);
  return count;
}

/// Whether the node waits for nothing outside its graph.
bool is_plain_work(CUgraphNode node, CUfunction lock_kernel) {
  const CUgraphNodeType type = type_of(node);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL)
    return type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  return driver().cuGraphKernelNodeGetParams(node, &kernel) == CUDA_SUCCESS &&
         kernel.func != lock_kernel;
}

}  // namespace

CUgraph gpu::captured_graph(void* stream) const {
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  check(driver().capture_info(resolve(stream), &status, nullptr, &graph, nullptr, nullptr),
        arranging);
  return graph;
}

void* gpu::last_captured(void* stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* last = nullptr;
  std::size_t count = 0;
  check(driver().capture_info(resolve(stream), &status, nullptr, nullptr, &last, &count),
        arranging);
  return count == 1 ? *last : nullptr;
}

// The driver does not say whether a graph is a conditional node's body. It refuses to clone those,
// and graphs with conditional or memory nodes, of which a body can only have the first.
bool gpu::capture_takes_events(void* stream) {
  const relaxed_capture relaxed;
  CUgraph graph = captured_graph(stream);
  if (CUgraph clone = nullptr; driver().cuGraphClone(&clone, graph) == CUDA_SUCCESS) {
    driver().cuGraphDestroy(clone);
    return true;
  }
  std::size_t count = 0;
  check(driver().cuGraphGetNodes(graph, nullptr, &count), arranging);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(driver().cuGraphGetNodes(graph, nodes.data(), &count), arranging);
  return std::ranges::any_of(nodes, [](CUgraphNode each) {
    const CUgraphNodeType type = type_of(each);
    return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
           type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  });
}

// No node may be removed during a capture, but edges may.
bool gpu::capture_before(void* stream, const captured_steps& steps,
                         const std::function<void()>& work) {
  const relaxed_capture relaxed;
  auto* const first = static_cast<CUgraphNode>(steps.first);
  auto* const last = static_cast<CUgraphNode>(steps.last);
  CUgraphNode after = nullptr;
  auto* node = static_cast<CUgraphNode>(last_captured(stream));
  for (int count = 0; node != last; ++count) {
    if (node == nullptr || count == most_nodes_between || !is_plain_work(node, swap_kernel_))
      return false;
    after = std::exchange(node, sole_dependency(node));
  }
  CUgraphNode before = first == nullptr || last == nullptr ? nullptr : sole_dependency(first);
  if (before == nullptr || count_dependents(last) != (after == nullptr ? 0U : 1U)) return false;

  CUgraph graph = captured_graph(stream);
  const auto add = [&](CUgraphNode from, CUgraphNode to) {
    check(driver().cuGraphAddDependencies_v2(graph, &from, &to, nullptr, 1), arranging);
  };
  const auto remove = [&](CUgraphNode from, CUgraphNode to) {
    check(driver().cuGraphRemoveDependencies_v2(graph, &from, &to, nullptr, 1), arranging);
  };
  const auto go_on_from = [&](CUgraphNode from) {
    check(driver().cuStreamUpdateCaptureDependencies_v2(resolve(stream), &from, nullptr, 1,
                                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES),
          arranging);
  };
  remove(before, first);
  if (after == nullptr) {
    go_on_from(before);
  } else {
    remove(last, after);
    add(before, after);
  }
  work();
  add(static_cast<CUgraphNode>(last_captured(stream)), first);
  go_on_from(last);
  return true;
}

}  // namespace constmem::detail::cuda
