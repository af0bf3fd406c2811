#include "backend/cuda/recorder/snapshots.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "support/error.h"
#include "support/text.h"

namespace gpuexp::recorder {
namespace {

// This kernel sums a hash of each 32-bit word and its index. It is PTX so that it runs on any GPU.
constexpr auto checksum_ptx = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry checksum(.param .u64 data, .param .u64 words, .param .u64 total) {
  .reg .u64 %at, %words, %i, %x, %y, %sum;
  .reg .u32 %block, %thread;
  .reg .pred %done;
  ld.param.u64 %at, [data];
  ld.param.u64 %words, [words];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %block, 256, %thread;
  cvt.u64.u32 %i, %thread;
  mov.u64 %sum, 0;
next:
  setp.ge.u64 %done, %i, %words;
  @%done bra end;
  mad.lo.u64 %y, %i, 4, %at;
  ld.global.u32 %x, [%y];
  mad.lo.u64 %x, %i, 0x9E3779B97F4A7C15, %x;
  mul.lo.u64 %x, %x, 0xBF58476D1CE4E5B9;
  shr.u64 %y, %x, 31;
  xor.b64 %x, %x, %y;
  mul.lo.u64 %x, %x, 0x94D049BB133111EB;
  shr.u64 %y, %x, 29;
  xor.b64 %x, %x, %y;
  add.u64 %sum, %sum, %x;
  add.u64 %i, %i, 65536;
  bra next;
end:
  ld.param.u64 %y, [total];
  red.global.add.u64 [%y], %sum;
  ret;
})";
constexpr unsigned checksum_side = 256;  // the number of blocks, and of threads in each block

std::optional<recording::Memory> allocation_at(std::uint64_t word) {
  if (word >> 32 == 0 || word >> 57 != 0) return std::nullopt;  // This saves a driver call.
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, 2> values{&start, &size};
  if (DRIVER(cuMemGetAddressRange_v2)(&start, &size, word) != CUDA_SUCCESS)
    DRIVER(cuPointerGetAttributes)(attributes.size(), attributes.data(), values.data(), word);
  if (word - start >= size) return std::nullopt;
  return recording::Memory{start, static_cast<std::int64_t>(size)};
}

}  // namespace

std::string bytes_at(CUdeviceptr address, std::size_t size) {
  std::string bytes(size, 0);
  if (size > 0) check(DRIVER(cuMemcpy)(reinterpret_cast<CUdeviceptr>(bytes.data()), address, size));
  return bytes;
}

std::vector<recording::Memory> allocations_in(std::string_view bytes) {
  std::vector<recording::Memory> all;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if (const auto allocation = allocation_at(word)) all.push_back(*allocation);
  }
  return all;
}

std::string Snapshots::take(recording::Memory& memory) {
  constexpr std::int64_t min_checksum_bytes = 1 << 16;
  const std::int64_t checksum_bytes =
      memory.address % 4 == 0 && memory.size_bytes >= min_checksum_bytes ? memory.size_bytes / 4 * 4
                                                                         : 0;
  const std::string rest =
      bytes_at(memory.address + checksum_bytes, memory.size_bytes - checksum_bytes);
  const std::uint64_t sum = checksum_bytes > 0 ? checksum(memory.address, checksum_bytes / 4) : 0;
  std::string name =
      fmt::format("{}-{:016x}", memory.size_bytes, sum ^ std::hash<std::string>()(rest));
  if (!kept_.contains(name)) copy_out(memory, name);
  memory.holds_addresses |= with_addresses_.contains(name);
  return name;
}

std::uint64_t Snapshots::checksum(CUdeviceptr address, std::uint64_t words) {
  unsigned long long context = 0;  // A new context may reuse an old handle, but not an old id.
  check(DRIVER(cuCtxGetId)(nullptr, &context));
  auto& [kernel, total] = checksum_kernels_[context];
  if (kernel == nullptr) {
    CUmodule module = nullptr;
    check(DRIVER(cuModuleLoadData)(&module, checksum_ptx));
    check(DRIVER(cuMemAlloc_v2)(&total, sizeof(std::uint64_t)));
    check(DRIVER(cuModuleGetFunction)(&kernel, module, "checksum"));
  }
  std::uint64_t sum = 0;
  std::array<void*, 3> arguments{&address, &words, &total};
  check(DRIVER(cuMemcpyHtoD_v2)(total, &sum, sizeof sum));
  check(DRIVER(cuLaunchKernel)(kernel, checksum_side, 1, 1, checksum_side, 1, 1, 0, nullptr,
                               arguments.data(), nullptr));
  check(DRIVER(cuMemcpyDtoH_v2)(&sum, total, sizeof sum));
  return sum;
}

// The copy goes in pieces, so that the program's memory use does not grow with its buffers.
void Snapshots::copy_out(const recording::Memory& memory, const std::string& name) {
  constexpr std::int64_t piece_bytes = 16 << 20;
  if (kept_bytes_ + memory.size_bytes > recording::max_bytes) {
    throw std::length_error(
        fmt::format("its buffers would pass the limit of {} of recorded data; run the program at a "
                    "smaller size",
                    format_bytes(recording::max_bytes)));
  }
  std::ofstream file(folder_ / name, std::ios::binary);
  for (std::int64_t at = 0; at < memory.size_bytes; at += piece_bytes) {
    const std::string piece =
        bytes_at(memory.address + at, std::min(piece_bytes, memory.size_bytes - at));
    if (at == 0 && !allocations_in(piece.substr(0, recording::max_table_bytes)).empty())
      with_addresses_.insert(name);
    file << piece;
  }
  if (!file.flush()) throw_errno("its buffers cannot be written");
  kept_.insert(name);
  kept_bytes_ += memory.size_bytes;
}

}  // namespace gpuexp::recorder
