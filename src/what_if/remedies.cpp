#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/text.h"
#include "what_if/proposals.h"

namespace gpuexp::what_if {
namespace {

results::WhatIf remedy_named(const std::string& change) {
  return {.kind = results::WhatIf::Kind::remedy, .change = change};
}

// A variant's `flags` replace the experiment's, so the line to paste repeats those that it has.
Remedy with_flag(const plan::Variant& variant, const std::string& flag) {
  Remedy remedy{remedy_named(flag), [=](plan::Call& call) { call.source.flags.push_back(flag); }};
  const Source& source = variant.calls.front().source;
  std::vector<std::string> words = source.flags;
  words.push_back(flag);
  for (std::string& word : words) {
    if (contains(word, ',')) word = fmt::format("\"{}\"", word);
  }
  remedy.what_if.supposing = "it were built with " + flag;
  remedy.what_if.to_paste = fmt::format("flags: [{}]", join(words, ", "));
  return remedy;
}

bool passes_a_buffer_twice(const plan::Call& call) {
  std::set<std::size_t> buffers;
  return std::ranges::any_of(call.args, [&](const plan::Argument& argument) {
    const auto* pointer = std::get_if<plan::Argument::Pointer>(&argument.value);
    return pointer != nullptr && !buffers.insert(pointer->buffer).second;
  });
}

std::string yaml_of(const Dim3& size) {
  if (size[1] == 1 && size[2] == 1) return std::to_string(size[0]);
  return fmt::format("[{}, {}{}]", size[0], size[1],
                     size[2] == 1 ? "" : fmt::format(", {}", size[2]));
}

// The new grid covers the same threads in each dimension, and each thread keeps its share of the
// dynamic shared memory.
Launch with_block(Launch launch, const Dim3& block) {
  launch.shared_bytes = launch.shared_bytes * volume(block) / volume(launch.block);
  for (std::size_t k = 0; k < block.size(); ++k)
    launch.grid[k] = (launch.grid[k] * launch.block[k] + block[k] - 1) / block[k];
  launch.block = block;
  return launch;
}

// A block must not reach past the threads that were launched, since the kernel may have no bounds
// check. And static shared memory is usually sized for the block, which therefore must not grow.
void add_block_shapes(const KernelInfo& kernel, const DeviceInfo& device,
                      std::vector<Remedy>& remedies) {
  const Launch& launch = kernel.launch;
  if (launch.cluster || launch.cooperative || launch.block[2] > 1 || !kernel.code) return;
  const bool is_flat =
      launch.block[1] * launch.grid[1] == 1 || (launch.block[1] == 1 && launch.block[0] >= 32);
  const auto blocks =
      is_flat ? std::vector<Dim3>{{64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {512, 1, 1}, {1024, 1, 1}}
              : std::vector<Dim3>{{32, 4, 1}, {32, 8, 1}, {16, 16, 1}, {8, 32, 1}, {64, 4, 1}};
  for (const Dim3& block : blocks) {
    const Launch changed = with_block(launch, block);
    const bool grows = block[0] > launch.block[0] || block[1] > launch.block[1];
    if (block == launch.block || (grows && kernel.code->shared_bytes > 0) ||
        volume(changed.grid) * volume(block) != volume(launch.grid) * volume(launch.block) ||
        changed.grid[1] > device.max_grid[1] || changed.grid[0] > device.max_grid[0])
      continue;
    Remedy& remedy = remedies.emplace_back(
        Remedy{remedy_named(is_flat ? fmt::format("block {}", block[0])
                                    : fmt::format("block {}x{}", block[0], block[1])),
               [=](plan::Call& call) { call.launch = with_block(call.launch, block); }});
    remedy.what_if.supposing = fmt::format("its block were {}", yaml_of(block));
    remedy.what_if.to_paste = fmt::format(
        "launch: {{grid: {}, block: {}{}}}", yaml_of(changed.grid), yaml_of(block),
        changed.shared_bytes > 0 ? fmt::format(", shared: {}", changed.shared_bytes) : "");
  }
}

}  // namespace

// Each of an SM's four partitions has a quarter of the registers, and gives a thread 8 at a time.
int registers_for(int blocks_per_sm, const Launch& launch, const DeviceInfo& device) {
  const std::int64_t warps = blocks_per_sm * ((volume(launch.block) + 31) / 32);
  const std::int64_t registers = device.registers_per_sm / 4 / 32 / ((warps + 3) / 4) / 8 * 8;
  return static_cast<int>(std::min<std::int64_t>(registers, 255));
}

std::vector<Remedy> propose_remedies(const plan::Variant& variant, const results::Row& row,
                                     const DeviceInfo& device) {
  std::vector<Remedy> remedies;
  for (const auto& [flag, short_form] :
       {std::pair{"--restrict", "-restrict"}, {"--use_fast_math", "-use_fast_math"}}) {
    const auto& flags = variant.calls.front().source.flags;
    if (contains(flags, flag) || contains(flags, short_form)) continue;
    remedies.push_back(with_flag(variant, flag));
    if (std::string_view(flag) == "--restrict" &&
        std::ranges::any_of(variant.calls, passes_a_buffer_twice))
      remedies.back().what_if.row.reason =
          "does not apply: two of its arguments point into one buffer";
  }
  for (const KernelInfo& kernel : row.kernels) {
    const auto& occupancy = kernel.occupancy;
    if (!occupancy || occupancy->limiter != "registers" || occupancy->waves <= 1) continue;
    // One more block of few warps would change too little to show.
    const int blocks = std::max(occupancy->blocks_per_sm + 1, occupancy->blocks_per_sm * 5 / 4);
    const int registers = std::max(32, registers_for(blocks, kernel.launch, device));
    remedies.push_back(with_flag(variant, fmt::format("-maxrregcount={}", registers)));
    break;
  }
  if (variant.calls.size() == 1 && variant.calls[0].kind == CallKind::kernel &&
      !row.kernels.empty())
    add_block_shapes(row.kernels[0], device, remedies);
  return remedies;
}

}  // namespace gpuexp::what_if
