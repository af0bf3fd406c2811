#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "measure/channel.h"

namespace gpuexp::measure {

// A forked child that cannot outlive this process. Users' code runs in one, because an illegal
// address spoils a process's CUDA state for good, and only killing the process ends a hung kernel.
class WorkerProcess {
 public:
  // This process must have one thread, and must not have started CUDA.
  explicit WorkerProcess(const std::function<void(const Channel&)>& body)
      : WorkerProcess(body, Channel::make_pair()) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { end(); }

  const Channel& channel() const { return channel_; }

  // Starts to end it, without waiting for the driver to let go.
  void kill() const;

  // Ends it if it has not ended, waits, and gives its status as `waitpid` does.
  int end();

 private:
  WorkerProcess(const std::function<void(const Channel&)>& body, std::pair<Channel, Channel> ends);

  Channel channel_;
  pid_t pid_ = 0;
};

}  // namespace gpuexp::measure
