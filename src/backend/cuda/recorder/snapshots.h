#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "backend/cuda/recorder/driver.h"
#include "task/recording.h"

namespace gpuexp::recorder {

std::string bytes_at(CUdeviceptr address, std::size_t size);

// Returns the GPU allocations that the 64-bit words in `bytes` point into.
std::vector<recording::Memory> allocations_in(std::string_view bytes);

// Saves the contents of GPU memory in a folder. A checksum on the GPU avoids copying them twice.
class Snapshots {
 public:
  explicit Snapshots(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Returns the saved file's name. Throws DriverError, MachineError, or length_error at the limit.
  std::string take(recording::Memory& memory);

 private:
  std::uint64_t checksum(CUdeviceptr address, std::uint64_t words);
  void copy_out(const recording::Memory& memory, const std::string& name);

  std::filesystem::path folder_;
  std::map<unsigned long long, std::pair<CUfunction, CUdeviceptr>> checksum_kernels_;  // by context
  std::set<std::string> kept_, with_addresses_;
  std::int64_t kept_bytes_ = 0;
};

}  // namespace gpuexp::recorder
