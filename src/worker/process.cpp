#include "worker/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/python/installation.h"
#include "support/error.h"
#include "worker/worker.h"

namespace gpuexp::worker {
namespace {

[[noreturn]] void become_worker(pid_t parent, int channel, std::vector<char*>& python) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // Ctrl-C and a scheduler's SIGTERM reach the whole group, and are the supervisor's to answer.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  const rlimit no_core_dumps{};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // stdout is for results alone
  dup2(channel, channel_fd);
  fcntl(channel_fd, F_SETFD, 0);
  python.front() != nullptr ? execv(python.front(), python.data())
                            : execl("/proc/self/exe", "gpuexp", worker_argument, nullptr);
  _exit(1);
}

class WorkerProcess final : public Worker {
 public:
  WorkerProcess(bool in_python, std::pair<Channel, Channel> ends)
      : channel_(std::move(ends.first)) {
    std::vector<std::string> words;
    if (in_python) words = backend::python::worker_command();
    std::vector<char*> python(words.size() + 1);
    std::ranges::transform(words, python.begin(), [](std::string& word) { return word.data(); });
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ < 0) throw_errno("cannot start a worker process");
    if (pid_ == 0) become_worker(parent, ends.second.fd(), python);
  }
  ~WorkerProcess() override { end(); }

  const Channel& channel() const override { return channel_; }

  void kill() const override {
    if (pid_ > 0) ::kill(pid_, SIGKILL);
  }

  int end() override {
    kill();
    int status = 0;
    if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

 private:
  Channel channel_;
  pid_t pid_ = 0;
};

}  // namespace

std::unique_ptr<Worker> start_worker_process(bool in_python) {
  return std::make_unique<WorkerProcess>(in_python, Channel::make_pair());
}

}  // namespace gpuexp::worker
