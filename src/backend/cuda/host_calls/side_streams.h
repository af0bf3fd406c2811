// The streams that host functions make.
//
// A capture follows one stream, so work on any other would run at once, and never be timed. And in
// plain CUDA the default stream takes turns with the others, which the stream that is captured in
// its place does not. So each is joined to the capture, and the turns become edges of the graph.
// Outside a capture, events do the same.
#pragma once

#include <map>
#include <thread>

#include "backend/cuda/device/runtime.h"

namespace gpuexp::backend::cuda {

class SideStreams {
 public:
  // Calls a host function, whether or not the default stream is being captured. Throws Crash.
  void around(const Enqueue& call);

  // For while it runs; see runtime/gpuexp/observer.h. These leave any error to show afterwards,
  // but may throw Uncapturable.
  void add(cudaStream_t side, bool is_blocking_stream);
  void before_work(cudaStream_t on);
  bool wait_in_graph(cudaStream_t side, cudaEvent_t event, bool shares_memory);

  bool is_capturing() const { return graph_ != nullptr; }
  void give_up(const char* obstacle);
  // Finds whose the new nodes are, which can be told only until one stream waits for another.
  void attribute_nodes();

  void destroy(cudaStream_t side);

 private:
  void make_wait(cudaStream_t waiter, cudaStream_t awaited);
  void order_new_nodes();

  std::map<cudaStream_t, bool> is_blocking_;
  Event event_;
  std::thread::id caller_, last_thread_;
  // Of the call that is being captured, if one is.
  cudaGraph_t graph_ = nullptr;
  const char* obstacle_ = nullptr;  // to capturing it
  int captured_ = 0;
  std::size_t nodes_before_ = 0;
  std::size_t nodes_at_wait_ = 0;
  std::map<cudaGraphNode_t, cudaStream_t> stream_of_;
};

}  // namespace gpuexp::backend::cuda
