// The streams that host functions make.
//
// A capture follows one stream, so work on any other would run at once, and never be timed. Also,
// CUDA's legacy default stream synchronises with every blocking stream, and the per-thread stream
// that is captured in its place does not. So each side stream is joined to the capture, and that
// synchronisation becomes edges of the graph. Outside a capture, events do the same.
#pragma once

#include <map>
#include <thread>

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

class SideStreams {
 public:
  // Calls a host function, whether or not the default stream is being captured. Throws Crash.
  // Only the streams that its owner made are joined, so that a rival's cost it no time.
  void around(std::size_t owner, const Enqueue& call);

  // The running host function calls these, through runtime/gpuexp/observer.h. They leave any CUDA
  // error to show afterwards, but may throw Uncapturable.
  void add(cudaStream_t side, bool is_blocking_stream);
  void before_work(cudaStream_t on, bool is_dependent = false);
  bool wait_in_graph(cudaStream_t side, cudaEvent_t event, bool shares_memory);

  bool is_capturing() const { return graph_ != nullptr; }
  void give_up(const char* obstacle);
  // Notes the stream of each new node, which can be told only until one stream waits for another.
  void note_streams_of_nodes();

  void destroy(cudaStream_t side);

 private:
  void make_wait(cudaStream_t waiter, cudaStream_t awaited);
  void order_new_nodes();

  std::map<cudaStream_t, bool> is_blocking_;  // the streams of `owner_`
  std::size_t owner_ = 0;
  std::map<std::size_t, std::map<cudaStream_t, bool>> of_other_owners_;
  Event event_;
  std::thread::id caller_, last_thread_;
  cudaStream_t last_stream_ = nullptr;
  // These members describe the call that is being captured, if there is one.
  cudaGraph_t graph_ = nullptr;
  const char* obstacle_ = nullptr;  // why the call cannot be captured
  int captured_ = 0;
  std::size_t nodes_before_ = 0;
  std::size_t nodes_at_wait_ = 0;
  std::map<cudaGraphNode_t, cudaStream_t> stream_of_;
};

}  // namespace gpuexp::backend::cuda
