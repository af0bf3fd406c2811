// The JSON keys of the core types. Results files hold these keys, so never rename one.
#pragma once

#include "core_types/code_facts.h"
#include "core_types/device_info.h"
#include "core_types/to_string.h"
#include "support/codec.h"

namespace gpuexp::codec {

void fields(auto& key, Launch& launch) {
  key("grid", launch.grid);
  key("block", launch.block);
  key("shared_bytes", launch.shared_bytes, if_set);
  key("cooperative", launch.cooperative, if_set);
  key("cluster", launch.cluster, if_set);
}

void fields(auto& key, CodeFacts& code) {
  key("registers", code.registers);
  key("shared_bytes", code.shared_bytes, if_set);
  key("local_bytes", code.local_bytes, if_set);
  key("spill_bytes", code.spill_bytes, if_set);
  key("code_bytes", code.code_bytes, if_set);
  key("hash", code.hash);
  key("removed", code.removed, if_set);
  key("read_from", code.read_from, if_set);
  key("instructions", code.instructions, if_set);
}

void fields(auto& key, Occupancy& occupancy) {
  key("blocks_per_sm", occupancy.blocks_per_sm);
  key("fraction", occupancy.fraction);
  key("limiter", occupancy.limiter);
  key("waves", occupancy.waves);
}

void fields(auto& key, KernelInfo& kernel) {
  key("name", kernel.name);
  fields(key, kernel.launch);
  key("arguments", kernel.arguments, if_set);
  key("code", kernel.code, if_set);
  key("occupancy", kernel.occupancy, if_set);
  key("repeats", kernel.repeats, if_set);
}

void fields(auto& key, Claim& claim) {
  key("index", claim.index, always);
  key("says", claim.says);
  key("variant", claim.variant, always);
  key("is", claim.is, always);
  key("than", claim.than);
  key("by", claim.by, if_set);
}

void fields(auto& key, DeviceTraits& traits) {
  key("times_count", traits.reports_gpu_time);
  key("runs_host_code", traits.runs_host_code);
  key("wants_smoke_sizes", traits.wants_smoke_sizes);
}

void fields(auto& key, DeviceInfo& device) {
  key("kind", device.backend, always);
  key("traits", device.traits);
  key("name", device.name, always);
  key("arch", device.arch);
  key("driver", device.driver);
  key("sm_count", device.sm_count);
  key("warp_size", device.warp_size);
  key("l2_bytes", device.l2_bytes);
  key("memory_bytes", device.memory_bytes);
  key("peak_bytes_per_s", device.peak_bytes_per_s);
  key("clock_mhz", device.clock_mhz, if_set);
  key("flops_per_sm_clock", device.flops_per_sm_clock, if_set);
  key("max_threads_per_sm", device.max_threads_per_sm);
  key("max_blocks_per_sm", device.max_blocks_per_sm);
  key("registers_per_sm", device.registers_per_sm);
  key("shared_bytes_per_sm", device.shared_bytes_per_sm);
  key("max_shared_bytes_per_block", device.max_shared_bytes_per_block);
  key("max_threads_per_block", device.max_threads_per_block);
  key("max_block", device.max_block);
  key("max_grid", device.max_grid);
}

}  // namespace gpuexp::codec
