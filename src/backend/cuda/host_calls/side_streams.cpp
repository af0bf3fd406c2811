#include "backend/cuda/host_calls/side_streams.h"

#include <algorithm>
#include <set>

namespace gpuexp::backend::cuda {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

// Returns the nodes that the stream's next node will depend on.
Nodes last_nodes_of(cudaStream_t captured) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  std::size_t count = 0;
  const CUgraphEdgeData* edges = nullptr;
  DRIVER(cuStreamGetCaptureInfo_v3)(captured, reinterpret_cast<CUstreamCaptureStatus*>(&status),
                                    nullptr, nullptr, &nodes, &edges, &count);
  return status == cudaStreamCaptureStatusActive ? Nodes(nodes, nodes + count) : Nodes();
}

bool copies_to_host(cudaGraphNode_t node) {
  const auto ends = ends_of_copy(node);
  return ends && ends->to != cudaMemoryTypeDevice;
}

bool allocates_or_frees(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type));
  return type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
}

}  // namespace

void SideStreams::around(std::size_t owner, const Enqueue& call) {
  is_blocking_.swap(of_other_owners_[owner_]);
  is_blocking_.swap(of_other_owners_[owner_ = owner]);
  cudaGraph_t graph = graph_in_capture();
  caller_ = last_thread_ = std::this_thread::get_id();
  captured_ = 0;
  if (graph == nullptr) {
    for (const auto& [side, is_blocking_stream] : is_blocking_) make_wait(side, stream());
    call();
    for (const auto& [side, is_blocking_stream] : is_blocking_) make_wait(stream(), side);
    return;
  }
  graph_ = graph;
  const Nodes before = nodes_of(graph);
  nodes_before_ = nodes_at_wait_ = before.size();
  stream_of_.clear();
  for (cudaGraphNode_t node : before) stream_of_[node] = stream();
  for (const auto& [side, is_blocking_stream] : is_blocking_) make_wait(side, stream());
  call();
  if (obstacle_ != nullptr) throw Uncapturable(obstacle_);
  if (!is_blocking_.empty()) {
    note_streams_of_nodes();
    for (const auto& [side, is_blocking_stream] : is_blocking_) make_wait(stream(), side);
    check(cudaGetLastError());
    order_new_nodes();
  }
  graph_ = nullptr;
}

void SideStreams::add(cudaStream_t side, bool is_blocking_stream) {
  is_blocking_[side] = is_blocking_stream;
  note_streams_of_nodes();
  make_wait(side, stream());
}

void SideStreams::before_work(cudaStream_t on, bool is_dependent) {
  constexpr int max_captured = 100'000;
  const bool on_other_thread =
      std::exchange(last_thread_, std::this_thread::get_id()) != std::this_thread::get_id();
  if (graph_ != nullptr) {
    if (on_other_thread) obstacle_ = "launches from another thread";
    if (++captured_ > max_captured)
      give_up("launches too many kernels for a graph; have it run fewer iterations");
    return;
  }
  // Each thread has a default stream of its own here, where plain CUDA has one for all.
  if (on_other_thread) cudaDeviceSynchronize();
  // A wait between two kernels would keep the second from starting early.
  if (std::exchange(last_stream_, on) == on && is_dependent) return;
  for (const auto& [side, is_blocking_stream] : is_blocking_) {
    if (is_blocking_stream && side == on) make_wait(side, stream());
    if (is_blocking_stream && !is_blocking_.contains(on)) make_wait(stream(), side);
  }
}

bool SideStreams::wait_in_graph(cudaStream_t side, cudaEvent_t event, bool shares_memory) {
  if (graph_ == nullptr && event == nullptr) before_work(side);
  if (graph_ == nullptr) return false;
  if (std::this_thread::get_id() != caller_) {
    obstacle_ = "waits on another thread";
    return true;
  }
  const Nodes nodes = nodes_of(graph_);
  const auto unseen = static_cast<std::ptrdiff_t>(std::exchange(nodes_at_wait_, nodes.size()));
  if (std::any_of(nodes.begin() + unseen, nodes.end(), copies_to_host))
    give_up("reads a result back; if the host does not need it, leave it in a buffer");
  if (shares_memory)
    give_up(
        "waits while it has pinned or managed memory, where it may read a result; if it reads "
        "none, remove the wait");
  note_streams_of_nodes();
  if (event != nullptr) cudaStreamWaitEvent(stream(), event);
  const bool for_all = event == nullptr && !is_blocking_.contains(side);
  // What the default stream has done so far holds up the others too, which can only add time.
  for (const auto& [other, is_blocking_stream] : is_blocking_) {
    if (for_all || other == side) make_wait(stream(), other);
  }
  for (const auto& [other, is_blocking_stream] : is_blocking_) make_wait(other, stream());
  return true;
}

void SideStreams::note_streams_of_nodes() {
  if (graph_ == nullptr || is_blocking_.empty()) return;
  const auto note_stream_of_nodes = [&](cudaStream_t owner) {
    for (Nodes open = last_nodes_of(owner); !open.empty();) {
      cudaGraphNode_t node = open.back();
      open.pop_back();
      if (!stream_of_.emplace(node, owner).second) continue;
      for (const auto& [parent, plain] : parents_of(node)) open.push_back(parent);
    }
  };
  note_stream_of_nodes(stream());
  for (const auto& [side, is_blocking_stream] : is_blocking_) note_stream_of_nodes(side);
}

// Throwing stops the host function before it uses results that stream capture never computes.
void SideStreams::give_up(const char* obstacle) {
  obstacle_ = obstacle;
  if (std::this_thread::get_id() == caller_) throw Uncapturable(obstacle);
}

void SideStreams::destroy(cudaStream_t side) {
  if (is_blocking_.contains(side)) make_wait(stream(), side);
  std::size_t known = is_blocking_.erase(side);
  for (auto& [owner, streams] : of_other_owners_) known += streams.erase(side);
  if (known > 0) cudaStreamDestroy(side);
}

void SideStreams::make_wait(cudaStream_t waiter, cudaStream_t awaited) {
  if (!event_) event_ = make_event();
  cudaEventRecord(event_.get(), awaited);
  cudaStreamWaitEvent(waiter, event_.get());
}

// Adds the edges for the default stream's implicit synchronisation, and removes the edges that
// other edges imply, because a graph that is a plain chain runs sooner than one with redundant
// edges.
void SideStreams::order_new_nodes() {
  Nodes nodes = nodes_of(graph_);
  // CUDA lets no edge be removed from a graph that uses cudaMallocAsync.
  const bool may_remove = std::ranges::none_of(nodes, allocates_or_frees);
  nodes.erase(nodes.begin(), nodes.begin() + static_cast<std::ptrdiff_t>(nodes_before_));
  std::map<cudaGraphNode_t, std::size_t> index_of;
  std::vector<std::vector<bool>> follows;  // for each node, the earlier nodes that it depends on
  std::map<cudaStream_t, cudaGraphNode_t> latest;
  std::set<cudaGraphNode_t> leaves;
  for (cudaGraphNode_t node : nodes) {
    cudaStream_t own = stream_of_.try_emplace(node, stream()).first->second;
    const auto had = parents_of(node);
    auto wanted = had;
    for (const auto& [other, last] : latest) {
      if (other != own &&
          (own == stream() ? is_blocking_[other] : other == stream() && is_blocking_[own]))
        wanted.emplace(last, true);
    }
    std::vector<bool> implied(nodes.size());
    bool follows_any = false;
    for (const auto& [parent, plain] : wanted) {
      if (!plain || !index_of.contains(parent)) continue;
      follows_any = true;
      const std::vector<bool>& earlier = follows[index_of[parent]];
      for (std::size_t i = 0; i < implied.size(); ++i) implied[i] = implied[i] || earlier[i];
    }
    std::vector<bool>& all = follows.emplace_back(implied);
    for (const auto& [parent, plain] : wanted) {
      const bool is_new = index_of.contains(parent);
      const bool needed = !plain || !(is_new ? implied[index_of[parent]] : follows_any);
      if (is_new && plain) all[index_of[parent]] = true;
      leaves.erase(parent);
      if (needed == had.contains(parent) || (!needed && !may_remove)) continue;
      check((needed ? DRIVER(cuGraphAddDependencies_v2) : DRIVER(cuGraphRemoveDependencies_v2))(
          graph_, &parent, &node, nullptr, 1));
    }
    index_of.emplace(node, follows.size() - 1);
    latest[own] = node;
    leaves.insert(node);
  }
  Nodes ends(leaves.begin(), leaves.end());
  if (ends.empty()) return;
  check(DRIVER(cuStreamUpdateCaptureDependencies_v2)(stream(), ends.data(), nullptr, ends.size(),
                                                     CU_STREAM_SET_CAPTURE_DEPENDENCIES));
}

}  // namespace gpuexp::backend::cuda
