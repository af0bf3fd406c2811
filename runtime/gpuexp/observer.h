// What a library of host functions tells gpuexp of its calls to CUDA. Both sides compile this
// header. The long names keep clear of the macros in a user's file.
#pragma once

struct CUstream_st;
struct CUevent_st;
struct CUkern_st;

namespace gpuexp {

struct Observer {
  // A blocking stream synchronises with the default stream, as in plain CUDA.
  virtual void gpuexp_made(CUstream_st*, bool gpuexp_is_blocking) = 0;
  virtual void gpuexp_allocated(void*, unsigned long gpuexp_bytes) = 0;

  // A captured graph goes on using a stream or memory, so each is released once the graph is gone.
  virtual void gpuexp_destroy(CUstream_st*) = 0;
  virtual void gpuexp_free(void*) = 0;

  // A handle or other memory is about to be released, which cannot be put off.
  virtual void gpuexp_releases() = 0;
  virtual bool gpuexp_is_capturing() = 0;
  // The host has memory that kernels can write, so that any wait may be to read a result.
  virtual void gpuexp_shares_memory() = 0;

  // Work is about to be put on the stream. A dependent launch may start before the kernel ahead of
  // it has ended. Returns true if gpuexp wants `gpuexp_launched` called.
  virtual bool gpuexp_before_work(CUstream_st*, bool gpuexp_is_dependent) = 0;
  // The sizes are the grid's, the block's and the cluster's, if it is given.
  virtual void gpuexp_launched(CUkern_st*, const unsigned (&gpuexp_sizes)[9],
                               unsigned long gpuexp_shared) = 0;
  virtual void gpuexp_before_stream_waits() = 0;

  // The host is about to wait for the stream, the event, or if both are null the device. Returns
  // true if the work is being captured: then what follows waits in the graph, and the host must
  // not.
  virtual bool gpuexp_wait_in_graph(CUstream_st*, CUevent_st*) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace gpuexp

// Weak, so that a library's linker does not miss it.
extern "C" __attribute__((visibility("default"), weak)) gpuexp::Observer* gpuexp_observer();
