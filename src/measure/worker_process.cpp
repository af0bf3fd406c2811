#include "measure/worker_process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "support/error.h"

namespace gpuexp::measure {
namespace {

void detach_from(pid_t parent, int channel_fd) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // Ctrl-C and a scheduler's SIGTERM reach the whole group, and are the supervisor's to answer.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  const rlimit no_core_dumps{};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // stdout is for results alone
  // Let go of the results file's lock, and of the other workers' channels.
  close_range(STDERR_FILENO + 1, channel_fd - 1, 0);
  close_range(channel_fd + 1, ~0U, 0);
}

}  // namespace

WorkerProcess::WorkerProcess(const std::function<void(const Channel&)>& body,
                             std::pair<Channel, Channel> ends)
    : channel_(std::move(ends.first)) {
  const pid_t parent = getpid();
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start a worker process");
  if (pid_ > 0) return;
  detach_from(parent, ends.second.fd());
  try {
    body(ends.second);
  } catch (...) {
    std::terminate();  // never back into the parent's code
  }
  _exit(0);
}

void WorkerProcess::kill() const {
  if (pid_ > 0) ::kill(pid_, SIGKILL);
}

int WorkerProcess::end() {
  kill();
  int status = 0;
  if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

}  // namespace gpuexp::measure
