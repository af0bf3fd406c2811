#pragma once

#include <memory>

#include "worker/channel.h"

namespace gpuexp::worker {

// The supervisor's handle on a worker. Destroying the handle ends the worker.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual const Channel& channel() const = 0;

  // Starts to end the worker, without waiting for the driver to let go.
  virtual void kill() const = 0;

  // Ends the worker if it has not ended, waits, and gives its status as `waitpid` does.
  virtual int end() = 0;
};

// Starts this program again, or its worker inside Python, as a child that cannot outlive this
// process. Users' code runs in a child because an illegal address corrupts a process's CUDA state
// for good, and only killing the process ends a hung kernel.
std::unique_ptr<Worker> start_worker_process(bool in_python);

}  // namespace gpuexp::worker
