// The keys of a results file. Files in the wild use every one: add keys, but never rename one.
#pragma once

#include "core_types/to_string.h"
#include "results/results.h"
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

void fields(auto& key, results::Kernel& kernel) {
  key("name", kernel.name);
  fields(key, kernel.launch);
  key("arguments", kernel.arguments, if_set);
  key("code", kernel.code, if_set);
  key("occupancy", kernel.occupancy, if_set);
  key("repeats", kernel.repeats, if_set);
}

void fields(auto& key, results::Cost& cost) {
  key("requests", cost.requests);
  key("used", cost.used);
  key("needed", cost.needed);
}

void fields(auto& key, results::SourceLine& line) {
  key("file", line.file);
  key("line", line.number);
  key("text", line.text, if_set);
  key("costs", line.costs, if_set);
}

void fields(auto& key, results::Inspection& inspection) {
  key("seeds", inspection.seeds);
  key("gaps", inspection.gaps, if_set);
  key("gave_bytes", inspection.gave_bytes, if_set);
  key("lines", inspection.lines, if_set);
}

void fields(auto& key, results::Entry& entry) {
  key("identity", entry.identity);
  key("place", entry.place, if_set);
  key("dropped", entry.dropped, if_set);
  key("timed_directly", entry.direct, if_set);
}

void fields(auto& key, results::Row& row) {
  key("name", row.name, always);
  key("family", row.family, if_set);
  key("params", row.params, if_set);
  key("status", row.status, always);
  key("reason", row.reason, if_set);
  key("notes", row.notes, if_set);
  key("checked", row.checked);
  key("needs_check", row.needs_check, if_set);
  key("weak_check", row.weak, if_set);
  key("max_error", row.max_error, if_set);
  key("baseline", row.baseline, if_set);
  key("from_revision", row.from_revision, if_set);
  key("cache", row.cache);
  key("bytes", row.work.bytes, if_set);
  key("flops", row.work.flops, if_set);
  key("items", row.work.items, if_set);
  key("shows", row.shows, if_set);
  key("counters", row.counters, if_set);
  key("samples_ns", row.samples_ns, always);
  key("kernels", row.kernels, if_set);
  key("host_code", row.host_code, if_set);
  key("inspection", row.inspection, if_set);
  key("entry", row.entry, if_set);
}

void fields(auto& key, results::Heats::Family& family) {
  key("name", family.name, always);
  key("members", family.members, always);
  key("is_estimate", family.is_estimate, if_set);
  key("spent_s", family.spent_s, if_set);
}

void fields(auto& key, results::Heats& heats) {
  key("families", heats.families);
  key("split", heats.is_split, if_set);
  key("shards_done", heats.shards_done, if_set);
  key("members", heats.rows);
}

void fields(auto& key, Claim& claim) {
  key("index", claim.index, always);
  key("says", claim.says);
  key("variant", claim.variant, always);
  key("is", claim.is, always);
  key("than", claim.than);
  key("by", claim.by, if_set);
}

void fields(auto& key, results::Point& point) {
  key("experiment", point.experiment, always);
  key("params", point.params, always);
  key("index", point.index, always);
  key("identity", point.identity);
  key("inputs", point.inputs, if_set);
  key("gpu", point.gpu);
  key("baseline", point.baseline);
  key("margin", point.margin);
  key("error_rate", point.error_rate);
  key("by_samples", point.by_samples, if_set);
  key("timed_directly", point.direct, if_set);
  key("claims", point.claims, if_set);
  key("reference_failed", point.reference_failed, if_set);
  key("clocks_mhz", point.clocks_mhz, if_set);
  key("variants", point.rows, always);
  key("heat", point.heats, if_set);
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

struct TimedDevice {
  DeviceInfo& device;
  Timer& timer;
};

void fields(auto& key, TimedDevice& both) {
  fields(key, both.device);
  key("tick_ns", both.timer.tick_ns, always);
  key("timer", both.timer.name);
  key("launch_floor_ns", both.timer.launch_floor_ns, if_set);
}

void fields(auto& key, results::Shard& shard) {
  key("index", shard.index, always);
  key("count", shard.count, always);
}

void fields(auto& key, Heading& experiment) {
  key("name", experiment.name, always);
  key("question", experiment.question);
  key("claims", experiment.claims);
  key("swept", experiment.swept, if_set);
}

void fields(auto& key, results::Header& header) {
  TimedDevice device{header.device, header.timer};
  key("format", header.format, always);
  key("device", device, always);
  key("for_want_of_gpu", header.fell_back_to_cpu, if_set);
  key("version", header.version);
  key("compiler", header.compiler);
  key("command", header.command);
  key("time", header.time);
  key("revision", header.revision, if_set);
  key("shard", header.shard);
  key("plan_hash", header.plan_hash, always);
  key("plan_points", header.plan_points, always);
  key("experiments", header.experiments);
}

}  // namespace gpuexp::codec
