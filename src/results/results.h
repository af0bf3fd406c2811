// The record of a run: raw samples, and what judging them needs. Everything else is derived.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core_types/code_facts.h"
#include "core_types/device_info.h"
#include "core_types/experiment_types.h"
#include "results/inspection.h"

namespace gpuexp::results {

using Figures = std::vector<std::pair<std::string, double>>;

struct Kernel {
  std::string name;
  Launch launch;
  std::string arguments;               // as the file gave them, worked out: "in, out + 16, 4096"
  std::optional<CodeFacts> code;       // not from the CPU device
  std::optional<Occupancy> occupancy;  // likewise
  std::int64_t repeats = 0;            // its other launches, where the largest stands for them all
};

// Of a member that is tried in a heat.
struct Entry {
  std::string identity;  // a hash of all that its result depends on
  Coordinates place;     // only while its heat runs
  bool dropped = false;  // as hopeless, before the later rounds and checks
  bool direct = false;   // its heat was timed directly
};

struct Row {
  std::string name;
  std::string family;
  Params params;  // the variant's own
  Status status = Status::ok;
  std::string reason;              // why it is not ok; a compiler's may have many lines
  std::vector<std::string> notes;  // what only the measuring could know
  bool checked = false;            // its output was compared with an answer
  bool needs_check = false;        // it was not, and no rule says to skip that
  std::string weak;                // why a wrong variant would have passed too, if so
  std::optional<double> max_error;
  std::string baseline;        // where it has one of its own: itself at another revision
  bool from_revision = false;  // it is such a baseline
  Cache cache = Cache::cold;
  Work work;
  std::vector<Kernel> kernels;  // a host function's are known once it has run
  std::string host_code;        // for one: a hash of all that decides what it has the GPU do
  // In round order, less the empty bracket. A variant that left the rounds early has the first few.
  std::vector<double> samples_ns;
  Figures shows;
  Figures counters;  // by CUPTI's names
  std::optional<Inspection> inspection;
  std::optional<Entry> entry;
};

// What the heats of a point have tried: one heat, or all that have been read.
struct Heats {
  struct Family {
    std::string name;
    double members = 0;
    bool is_estimate = false;
    double spent_s = 0;
  };
  std::vector<Family> families;
  std::vector<Row> rows;                 // once the final is read, without its members
  bool is_split = false;                 // among the shards
  std::vector<std::size_t> shards_done;  // which have then tried all theirs
  bool has_final = false;                // the point's own rows are those of the final
};

struct Point {
  std::size_t index = 0;  // in the plan
  std::string identity;   // a hash of its sources, data files, settings, compiler and device model
  std::string inputs;     // a hash of what its buffers and symbols start with
  std::string experiment;
  Params params;
  std::string gpu;  // the one that it ran on: "host:0"
  std::string baseline;
  double margin = 0.01;
  double error_rate = 0.01;  // of each look at the samples
  bool by_samples = false;   // even identical code is judged by its samples
  std::string direct;        // why its variants were called, and not captured into graphs, if so
  std::vector<Claim> claims;
  bool reference_failed =
      false;  // there is one, and it crashed, hung, did not compile or was wrong
  std::vector<double> clocks_mhz;  // the SM clock before the first round and at each look
  std::vector<Row> rows;
  std::optional<Heats> heats;

  // The name of what the row is compared with. A row from another revision has none but itself.
  const std::string& baseline_for(const Row& row) const {
    if (row.from_revision) return row.name;
    return row.baseline.empty() ? baseline : row.baseline;
  }
};

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
  bool has(std::size_t point_index) const { return point_index % count == index; }
};

struct Header {
  DeviceInfo device;
  Timer timer;
  bool fell_back_to_cpu = false;  // the device was not asked for, but `auto` found no other
  std::string version;
  std::string compiler;
  std::vector<std::string> command;
  std::string time;      // ISO 8601, UTC
  std::string revision;  // of `--against`
  Shard shard;
  std::string plan_hash;
  std::size_t plan_points = 0;  // in all shards together
  std::vector<Heading> experiments;
  int format = 1;  // 2 if the plan has heats
};

struct Results {
  Header header;
  std::vector<Point> points;  // in plan order
  std::vector<Shard> shards;  // of the files that were read; if empty, the header's
};

}  // namespace gpuexp::results
