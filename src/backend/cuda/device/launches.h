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
  std::optional<Dim3> fixed_cluster() const;  // from __cluster_dims__
  int blocks_per_sm() const;
  int resident_clusters(const Dim3& cluster) const;
  CUlaunchConfig configuration(std::vector<CUlaunchAttribute>& attributes) const;
  std::optional<Occupancy> occupancy(const DeviceInfo& device) const;  // nullopt if no block fits
  KernelInfo describe(const DeviceInfo& device) const;
};

CUlaunchAttribute cluster_attribute(const Dim3& cluster);

// While this is set, launches outside a graph are appended to it.
inline std::vector<KernelLaunch>* launch_log = nullptr;

// Returns the kernels among the nodes of a graph, and of its child graphs.
Launched read_launches(std::span<const cudaGraphNode_t> nodes, std::span<const Bytes> buffers,
                       const DeviceInfo& device);

// If the node is a kernel, makes each of its arguments that points into `from` point into `to`.
void redirect(cudaGraphNode_t node, const Bytes& from, void* to);

}  // namespace gpuexp::backend::cuda
