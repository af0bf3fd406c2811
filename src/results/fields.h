// The keys of a results file. Users' files depend on every key: add keys, but never rename one.
#pragma once

#include "core_types/fields.h"
#include "results/results.h"

namespace gpuexp::codec {

void fields(auto& key, results::Cost& cost) {
  key("requests", cost.requests);
  key("used", cost.used);
  key("needed", cost.needed);
  key("scattered", cost.scattered, if_set);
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

void fields(auto& key, results::ScreeningEntry& screening) {
  key("identity", screening.identity);
  key("dependencies", screening.dependencies, if_set);
  key("dropped", screening.dropped, if_set);
  key("timed_directly", screening.direct, if_set);
}

void fields(auto& key, results::Accuracy& accuracy) {
  key("relative_error", accuracy.relative_error);
  key("rounding", accuracy.rounding);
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
  key("own_check_failed", row.own_check_failed, if_set);
  key("max_error", row.max_error, if_set);
  key("accuracy", row.accuracy, if_set);
  key("baseline", row.baseline, if_set);
  bool from_revision = row.role == Role::revision;
  key("from_revision", from_revision, if_set);
  if (from_revision) row.role = Role::revision;
  key("cache", row.cache);
  key("bytes", row.work.bytes, if_set);
  key("flops", row.work.flops, if_set);
  key("items", row.work.items, if_set);
  key("shows", row.shows, if_set);
  key("counters", row.counters, if_set);
  key("samples_ns", row.samples_ns, always);
  key("sustained_clock_mhz", row.sustained_clock_mhz, if_set);
  key("time_sliced_by", row.time_sliced_by, if_set);
  key("runs_overlap", row.runs_overlap, if_set);
  key("joules", row.energy.joules, if_set);
  key("watts", row.energy.watts, if_set);
  key("kernels", row.kernels, if_set);
  key("host_code", row.host_code, if_set);
  key("unknown_code", row.has_unknown_code, if_set);
  key("inspection", row.inspection, if_set);
  key("entry", row.screening, if_set);
}

void fields(auto& key, results::WhatIf& what_if) {
  key("kind", what_if.kind, always);
  key("change", what_if.change, always);
  key("file", what_if.file, if_set);
  key("line", what_if.line, if_set);
  key("supposing", what_if.supposing, if_set);
  key("to_paste", what_if.to_paste, if_set);
  key("row", what_if.row, always);
  key("variant_ns", what_if.variant_ns, if_set);
  key("control_ns", what_if.control_ns, if_set);
  key("error_rate", what_if.error_rate);
}

void fields(auto& key, results::WhatIfs& what_ifs) {
  key("variant", what_ifs.variant, always);
  key("obstacle", what_ifs.obstacle, if_set);
  key("lines", what_ifs.lines, if_set);
  key("all", what_ifs.all, if_set);
}

void fields(auto& key, results::Screening::Family& family) {
  key("name", family.name, always);
  key("members", family.members, always);
  key("is_estimate", family.is_estimate, if_set);
  key("spent_s", family.spent_s, if_set);
}

void fields(auto& key, results::Screening& screening) {
  key("families", screening.families);
  key("split", screening.is_split, if_set);
  key("shards_done", screening.shards_done, if_set);
  key("members", screening.rows);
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
  key("reference_skipped", point.reference_skipped, if_set);
  key("clocks_mhz", point.clocks_mhz, if_set);
  key("rested", point.rested, if_set);
  key("variants", point.rows, always);
  key("what_ifs", point.what_ifs, if_set);
  key("dependencies", point.dependencies, if_set);
}

void fields(auto& key, results::ScreeningRecord& record) {
  fields(key, record.point);
  key("heat", record.screening, always);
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
