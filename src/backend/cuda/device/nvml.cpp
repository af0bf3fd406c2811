#include "backend/cuda/device/nvml.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "backend/cuda/device/runtime.h"
#include "support/ranges.h"

namespace gpuexp::backend::cuda::nvml {
namespace {

// Calls a function of NVML, and returns whether it succeeded. Not every toolkit has nvml.h, so the
// arguments' types give the function's.
template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// Returns null without NVML. NVML numbers the GPUs in its own way, so the bus names this one.
void* gpu() {
  static void* const handle = [] {
    int index = 0;
    std::array<char, 32> bus{};
    check(cudaGetDevice(&index));
    check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), index));
    void* found = nullptr;
    if (call("nvmlInit_v2")) call("nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &found);
    return found;
  }();
  return handle;
}

struct EnergyReading {
  std::chrono::steady_clock::time_point time;
  unsigned long long millijoules = 0;
};

std::optional<EnergyReading> read_energy() {
  unsigned long long millijoules = 0;
  if (!call("nvmlDeviceGetTotalEnergyConsumption", gpu(), &millijoules)) return std::nullopt;
  return EnergyReading{std::chrono::steady_clock::now(), millijoules};
}

}  // namespace

std::vector<std::string> other_processes() {
  struct Process {  // nvmlProcessInfo_t
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
  };
  std::vector<Process> processes(256);
  auto count = static_cast<unsigned>(processes.size());
  if (gpu() == nullptr ||
      !call("nvmlDeviceGetComputeRunningProcesses_v3", gpu(), &count, processes.data()))
    return {};
  processes.resize(count);
  // In a container, NVML may give the host's pids, which mean other processes here.
  if (std::erase_if(processes, [](const Process& p) { return std::cmp_equal(p.pid, getpid()); }) ==
      0)
    return {};
  return collect(processes, [](const Process& process) {
    std::array<char, 4096> command{};
    call("nvmlSystemGetProcessName", process.pid, command.data(), unsigned{command.size()});
    const std::string path(command.data(), std::strcspn(command.data(), " "));
    return fmt::format("{} (pid {})", path.empty() ? "a process" : path.substr(path.rfind('/') + 1),
                       process.pid);
  });
}

// The counter moves only every 100 ms or so. A thread therefore notes when it does, and the power
// is taken between the first and the last such moment.
std::optional<double> watts_during(const std::function<void()>& work) {
  if (gpu() == nullptr)
    throw Unsupported(
        "the driver's libnvidia-ml.so.1 cannot be used; install the package that has nvidia-smi, "
        "or start a container with NVIDIA_DRIVER_CAPABILITIES=compute,utility");
  if (!read_energy())
    throw Unsupported("NVML has no energy counter for this GPU; leave out --energy");
  std::vector<EnergyReading> moves;
  {
    const std::jthread poller([&](const std::stop_token& stop) {
      for (auto last = read_energy(); last && !stop.stop_requested();) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        const auto now = read_energy();
        if (now && now->millijoules != last->millijoules) moves.push_back(*now);
        last = now;
      }
    });
    work();
  }
  if (moves.size() < 2) return std::nullopt;
  const std::chrono::duration<double, std::milli> time = moves.back().time - moves.front().time;
  return static_cast<double>(moves.back().millijoules - moves.front().millijoules) / time.count();
}

}  // namespace gpuexp::backend::cuda::nvml
