#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& s) { return s.data(); });
  return pointers;
}

// The child leads a process group, so that a compiler can be killed with its subprocesses.
pid_t spawn(Command command, int output_fd) {
  const std::vector<std::string> overrides = command.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = std::string(split(*entry, '=').front()) + '=';
    if (std::ranges::none_of(overrides, [&](const auto& g) { return g.starts_with(name); })) {
      command.environment.emplace_back(*entry);
    }
  }
  // An override of the form NAME= unsets the variable.
  std::erase_if(command.environment, [&](const std::string& entry) {
    return entry.find('=') + 1 == entry.size() && contains(overrides, entry);
  });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  errno = posix_spawnp(&child, command.argv.front().c_str(), &actions, &attributes,
                       pointers_to(command.argv).data(), pointers_to(command.environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (std::error_code absent;
      child == 0 && errno == EACCES && fs::is_directory(command.argv.front(), absent))
    throw MachineError("cannot run " + command.argv.front() + ", which is a folder");
  if (child == 0) throw_errno("cannot run " + command.argv.front());
  return child;
}

Finished read_to_end(int fd, double timeout_s) {
  constexpr std::size_t max_bytes = 64 << 20;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout_s);
  Finished read_so_far;
  std::string& output = read_so_far.output;
  std::array<char, 1 << 16> chunk;
  for (pollfd watched{fd, POLLIN, 0};;) {
    throw_if_interrupted();
    read_so_far.timed_out = timeout_s > 0 && std::chrono::steady_clock::now() > deadline;
    if (read_so_far.timed_out) return read_so_far;
    if (poll(&watched, 1, interrupt_poll_ms) <= 0) continue;
    const ssize_t count = read(fd, chunk.data(), chunk.size());
    if (count <= 0) return read_so_far;
    output.append(chunk.data(), count);
    if (timeout_s > 0 && output.size() > max_bytes) output.erase(0, max_bytes / 2);
  }
}

}  // namespace

Finished run_command(const Command& command) {
  throw_if_interrupted();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Descriptor reading(ends[0]);
  const pid_t child = spawn(command, Descriptor(ends[1]).get());
  try {
    Finished done = read_to_end(reading.get(), command.timeout_s);
    if (done.timed_out) kill(-child, SIGKILL);
    waitpid(child, &done.status, 0);
    done.ok = done.status == 0;
    return done;
  } catch (const Interrupted&) {
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
    throw;
  }
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<fs::path> find_program(const std::string& name,
                                     const std::vector<fs::path>& also_in) {
  const std::string path = environment("PATH");
  const auto listed = split(path, ':');
  std::vector<fs::path> folders(listed.begin(), listed.end());
  folders.insert(folders.end(), also_in.begin(), also_in.end());
  for (const fs::path& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return fs::absolute(folder / name);
  }
  return std::nullopt;
}

}  // namespace gpuexp
