#include "backend/cuda/device/launches.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "backend/cuda/device/limiter.h"
#include "backend/python/expression.h"
#include "core_types/to_string.h"

namespace gpuexp::backend::cuda {
namespace {

unsigned narrow(std::int64_t size) { return static_cast<unsigned>(size); }

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// A pointer may stand just past the end.
bool holds(const Bytes& memory, std::uintptr_t word) {
  return word - number_of(memory.data) <= static_cast<std::uintptr_t>(memory.size);
}

cudaGraphNodeType type_of(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type));
  return type;
}

class KernelNode {
 public:
  explicit KernelNode(cudaGraphNode_t node) : node_(node) {
    check(DRIVER(cuGraphKernelNodeGetParams_v2)(node, &given_));
    kernel_ = given_.func;
    if (kernel_ == nullptr) check(DRIVER(cuKernelGetFunction)(&kernel_, given_.kern));
  }

  KernelLaunch launch() const {
    Launch launch{{given_.gridDimX, given_.gridDimY, given_.gridDimZ},
                  {given_.blockDimX, given_.blockDimY, given_.blockDimZ},
                  given_.sharedMemBytes,
                  attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0};
    const auto [x, y, z] = attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
    if (x * y * z > 1) launch.cluster = {x, y, z};
    return {kernel_, launch};
  }

  // Returns each parameter's bytes as words, or nullopt if a library passed them all in one buffer.
  using Words = std::vector<std::vector<std::uintptr_t>>;
  std::optional<Words> arguments() const {
    Words all;
    std::size_t offset = 0;
    std::size_t size = 0;
    while (DRIVER(cuFuncGetParamInfo)(kernel_, all.size(), &offset, &size) == CUDA_SUCCESS) {
      if (given_.kernelParams == nullptr) return std::nullopt;
      const void* bytes = given_.kernelParams[all.size()];
      std::memcpy(all.emplace_back((size - 1) / sizeof(std::uintptr_t) + 1).data(), bytes, size);
    }
    return all;
  }

  void set_arguments(Words all) {
    std::vector<void*> pointers(all.size());
    std::ranges::transform(all, pointers.begin(), [](auto& words) { return words.data(); });
    CUDA_KERNEL_NODE_PARAMS changed = given_;
    changed.kernelParams = pointers.data();
    check(DRIVER(cuGraphKernelNodeSetParams_v2)(node_, &changed));
  }

  // Whether the kernel has no special launch attributes, and starts when one node has ended.
  bool is_plain() const {
    const auto parents = parents_of(node_);
    return parents.size() == 1 && parents.begin()->second &&
           attribute(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW).accessPolicyWindow.num_bytes == 0 &&
           attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority == 0;
  }

 private:
  CUkernelNodeAttrValue attribute(CUkernelNodeAttrID which) const {
    CUkernelNodeAttrValue value{};
    DRIVER(cuGraphKernelNodeGetAttribute)(node_, which, &value);  // an older GPU lacks some
    return value;
  }

  cudaGraphNode_t node_;
  CUDA_KERNEL_NODE_PARAMS given_{};
  CUfunction kernel_ = nullptr;
};

bool is_gpu_memory(std::uintptr_t word) {
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  return DRIVER(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, word) ==
         CUDA_SUCCESS;
}

// A pointer counts by its buffer's index, so that two runs agree. Returns nullopt if the kernel
// takes memory that is in no buffer.
std::optional<std::string> fingerprint_of(const KernelNode& node, std::span<const Bytes> buffers) {
  const auto arguments = node.arguments();
  if (!arguments || !node.is_plain()) return std::nullopt;
  std::string text = to_string(node.launch().launch);
  for (const std::uintptr_t word : *arguments | std::views::join) {
    const auto buffer =
        std::ranges::find_if(buffers, [&](const Bytes& b) { return holds(b, word); });
    if (buffer == buffers.end() && is_gpu_memory(word)) return std::nullopt;
    text += buffer == buffers.end()
                ? fmt::format(" {}", word)
                : fmt::format(" {}+{}", buffer - buffers.begin(), word - number_of(buffer->data));
  }
  return text + '\n';
}

}  // namespace

int KernelLaunch::attribute(CUfunction_attribute which) const {
  int value = 0;
  check(DRIVER(cuFuncGetAttribute)(&value, which, kernel));
  return value;
}

std::int64_t KernelLaunch::shared_bytes() const {
  return launch.shared_bytes + attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
}

std::optional<Dim3> KernelLaunch::fixed_cluster() const {
  const Dim3 size{attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                  attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                  attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  return volume(size) > 0 ? std::optional(size) : std::nullopt;
}

int KernelLaunch::blocks_per_sm() const {
  int blocks = 0;
  DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernel, threads(),
                                                      launch.shared_bytes);
  return blocks;
}

int KernelLaunch::resident_clusters(const Dim3& cluster) const {
  std::vector<CUlaunchAttribute> attributes{cluster_attribute(cluster)};
  const CUlaunchConfig config = configuration(attributes);
  int clusters = 0;
  DRIVER(cuOccupancyMaxActiveClusters)(&clusters, kernel, &config);
  return clusters;
}

CUlaunchConfig KernelLaunch::configuration(std::vector<CUlaunchAttribute>& attributes) const {
  const auto& [grid, block, dynamic_bytes, is_cooperative, cluster] = launch;
  return {narrow(grid[0]),       narrow(grid[1]),
          narrow(grid[2]),       narrow(block[0]),
          narrow(block[1]),      narrow(block[2]),
          narrow(dynamic_bytes), stream(),
          attributes.data(),     narrow(std::ssize(attributes))};
}

CUlaunchAttribute cluster_attribute(const Dim3& cluster) {
  CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  attribute.value.clusterDim = {narrow(cluster[0]), narrow(cluster[1]), narrow(cluster[2])};
  return attribute;
}

std::optional<Occupancy> KernelLaunch::occupancy(const DeviceInfo& device) const {
  const int blocks = blocks_per_sm();
  // A cluster must fit one group of SMs, so some SMs may be left over.
  const auto cluster =
      launch.cluster || device.compute_capability() < 90 ? launch.cluster : fixed_cluster();
  const std::int64_t resident = cluster ? resident_clusters(*cluster) * volume(*cluster)
                                        : std::int64_t{blocks} * device.sm_count;
  if (blocks == 0 || resident == 0) return std::nullopt;
  const int slots = (threads() + device.warp_size - 1) / device.warp_size * device.warp_size;
  return Occupancy{.blocks_per_sm = blocks,
                   .fraction = 1.0 * blocks * slots / device.max_threads_per_sm,
                   .limiter = limiter_of(device, threads(), attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                                         shared_bytes()),
                   .waves = 1.0 * volume(launch.grid) / resident};
}

KernelInfo KernelLaunch::describe(const DeviceInfo& device) const {
  const char* symbol = nullptr;
  check(DRIVER(cuFuncGetName)(&symbol, kernel));
  return {.name = symbol,
          .launch = launch,
          .code = CodeFacts{.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                            .shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                            .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)},
          .occupancy = occupancy(device)};
}

Launched read_launches(std::span<const cudaGraphNode_t> nodes, std::span<const Bytes> buffers,
                       const DeviceInfo& device) {
  Launched launched;
  bool is_plain = true;
  for (const cudaGraphNode_t& node : nodes) {
    std::optional<std::string> fingerprint;
    if (type_of(node) == cudaGraphNodeTypeKernel) {
      const KernelNode kernel(node);
      const KernelLaunch launch = kernel.launch();
      launched.kernels.emplace_back(launch.describe(device)).code->hash =
          python::hash_of_triton_kernel(launch.kernel);
      for (const auto& [parent, is_plain_edge] : parents_of(node))
        launched.starts_early |= &node == nodes.data() && !is_plain_edge;
      if (is_plain && (&node == nodes.data() || parents_of(node).contains(*(&node - 1))))
        fingerprint = fingerprint_of(kernel, buffers);
    } else if (type_of(node) == cudaGraphNodeTypeGraph) {
      cudaGraph_t child = nullptr;
      check(cudaGraphChildGraphNodeGetGraph(node, &child));
      std::ranges::move(read_launches(nodes_of(child), buffers, device).kernels,
                        std::back_inserter(launched.kernels));
    }
    is_plain = fingerprint.has_value();
    launched.fingerprint = is_plain ? std::move(launched.fingerprint) + *fingerprint : "";
  }
  return launched;
}

void redirect(cudaGraphNode_t node, const Bytes& from, void* to) {
  if (type_of(node) != cudaGraphNodeTypeKernel) return;
  KernelNode kernel(node);
  const auto given = kernel.arguments();
  if (!given) return;
  KernelNode::Words moved = *given;
  for (std::uintptr_t& word : moved | std::views::join) {
    if (holds(from, word)) word += number_of(to) - number_of(from.data);
  }
  if (moved != *given) kernel.set_arguments(std::move(moved));
}

}  // namespace gpuexp::backend::cuda
