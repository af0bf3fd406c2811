// What the driver knows of a kernel's launch, whoever made it.
#pragma once

#include <span>
#include <vector>

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

struct KernelLaunch {
  CUfunction kernel = nullptr;
  Launch launch;

  int attribute(CUfunction_attribute which) const;
  int threads() const { return static_cast<int>(volume(launch.block)); }
  std::int64_t shared_bytes() const;          // static and dynamic
  std::optional<Dim3> fixed_cluster() const;  // by __cluster_dims__
  int blocks_per_sm() const;
  int resident_clusters(const Dim3& cluster) const;
  CUlaunchConfig configuration(std::vector<CUlaunchAttribute>& attributes) const;
  std::optional<Occupancy> occupancy(const DeviceInfo& device) const;  // none if no block fits
  KernelInfo describe(const DeviceInfo& device) const;                 // as Launched has it
};

CUlaunchAttribute cluster_attribute(const Dim3& cluster);

// Where launches outside a graph are noted, while it is set.
inline std::vector<KernelLaunch>* launch_log = nullptr;

// The kernels among the nodes of a graph, and of its child graphs.
Launched read_launches(std::span<const cudaGraphNode_t> nodes, std::span<const Bytes> buffers,
                       const DeviceInfo& device);

// Where the node is a kernel with an address within `from` among its arguments, moves that to `to`.
void redirect(cudaGraphNode_t node, const Bytes& from, void* to);

}  // namespace gpuexp::backend::cuda
