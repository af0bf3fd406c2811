// The record of a run: raw samples, and what judging them needs. Everything else is derived.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core_types/code_facts.h"
#include "core_types/device_info.h"
#include "core_types/experiment_types.h"
#include "results/inspection.h"

namespace gpuexp::results {

using Figures = std::vector<std::pair<std::string, double>>;

// Files that a result depends on, but that only compiling or running it could reveal. Each key is
// the fingerprint that its paths had then. Paths are relative to the experiment file's folder.
using Dependencies = std::map<std::string, std::vector<std::string>>;

// What a member of a large family gets besides its row when it is timed in a screening batch.
struct ScreeningEntry {
  std::string identity;      // a hash of the member's settings, which `--resume` compares
  std::string dependencies;  // a key of Point::dependencies, or empty
  bool dropped = false;      // the member was too slow to stay for the later rounds and checks
  bool direct = false;       // its batch was timed without graphs
};

// The energy of one run, and the GPU's power, in each stretch of a sustained loop.
struct Energy {
  std::vector<double> joules;
  std::vector<double> watts;
};

// How far a row's worst output is from the experiment's answer.
struct Accuracy {
  double relative_error = 0;  // the L2 norm of the error over that of the answer
  double rounding = 0;        // an error up to this is only the rounding of the output's type
};

struct Row {
  std::string name;
  std::string family;
  Params params;  // the variant's own parameters
  Status status = Status::ok;
  std::string reason;              // why the status is not ok; a compiler's may have many lines
  std::vector<std::string> notes;  // the remarks that cannot be derived from the rest of the row
  bool checked = false;            // the output agreed with an answer
  bool needs_check = false;        // the output had no answer, and no rule says to skip the check
  std::string weak;                // why a wrong variant would have passed too, or empty
  bool own_check_failed = false;   // its own reference, or a test, crashed or gave no answer
  std::optional<double> max_error;
  std::optional<Accuracy> accuracy;
  std::string baseline;  // under `--against`, the name of this variant at the other revision
  Role role = Role::declared;
  Cache cache = Cache::cold;
  Work work;
  std::vector<KernelInfo> kernels;
  std::string host_code;          // a hash of all that decides what its host code launches
  bool has_unknown_code = false;  // no hash covers what it runs, so it is identical to no other row
  // The samples are in round order, less the timer's overhead. A variant that left the rounds early
  // has only the first few.
  std::vector<double> samples_ns;
  // This is set if the loop reached the power limit. Each sample is then the mean of a stretch.
  std::optional<double> sustained_clock_mhz;
  std::string time_sliced_by;  // the processes whose time is in most samples, or empty
  bool runs_overlap = false;   // in its loop, each run starts before the last has ended
  Energy energy;
  Figures shows;
  Figures counters;  // by CUPTI's names
  std::optional<Inspection> inspection;
  std::optional<ScreeningEntry> screening;
};

// A variant with one change, which was timed in the same rounds as the variant itself.
struct WhatIf {
  enum class Kind {
    cure,     // a line lacks one cost, or several lines do; the results are wrong on purpose
    ceiling,  // a line's accesses are left out
    limit,    // all global memory traffic, or all arithmetic, is left out
    remedy,   // a real variant, with another nvcc option or launch
  };
  Kind kind = Kind::cure;
  std::string change;  // a stable name, such as "coalesced" or "--restrict"
  std::string file;    // is empty unless one line is changed
  int line = 0;
  std::string supposing;  // completes "what if", as in "its stores were coalesced"
  std::string to_paste;   // the YAML that applies a remedy
  Row row;                // its `reason` says why there are no samples
  std::vector<double> variant_ns;
  std::vector<double> control_ns;  // of the same code with the change switched off
  double error_rate = 0.01;

  // Returns text such as "k.cu:12 coalesced".
  std::string name() const {
    return file.empty() ? change : file + ':' + std::to_string(line) + ' ' + change;
  }
};
constexpr std::array<std::string_view, 4> names_of(WhatIf::Kind) {
  return {"cure", "ceiling", "limit", "remedy"};
}

// What `--what-if` tried on one variant.
struct WhatIfs {
  std::string variant;
  std::string obstacle;  // why no line could be tried, or empty
  std::vector<SourceLine> lines;
  std::vector<WhatIf> all;
};

// The members of a point's large families that one screening batch, or all so far, have timed.
struct Screening {
  struct Family {
    std::string name;
    double members = 0;
    bool is_estimate = false;
    double spent_s = 0;
  };
  std::vector<Family> families;
  std::vector<Row> rows;                 // The finalists are removed once `has_final` is set.
  bool is_split = false;                 // the shards share the members among them
  std::vector<std::size_t> shards_done;  // the shards that have timed their whole share
  bool has_final = false;                // the point's own rows are those of the final comparison
};

// The result of one point.
struct Point {
  std::size_t index = 0;  // the point's index in the plan
  std::string identity;   // a hash of its sources, data files, settings, compiler and device model
  std::string inputs;     // a hash of what its buffers and symbols start with
  std::string experiment;
  Params params;
  std::string gpu;  // where it ran, as in "host:0"
  std::string baseline;
  double margin = 0.01;
  double error_rate = 0.01;  // the error rate of each interim test of the samples
  bool by_samples = false;   // even identical code is judged by its samples
  std::string direct;        // why the variants were timed without graphs, or empty
  std::vector<Claim> claims;
  bool reference_failed = false;   // the reference crashed, hung, did not compile or was wrong
  bool reference_skipped = false;  // the reference cannot run on this machine
  std::vector<double> clocks_mhz;  // the SM clock at each look
  bool rested = false;  // the clock fell under the load, so the GPU rested before each sample
  std::vector<Row> rows;
  std::vector<WhatIfs> what_ifs;
  std::optional<Screening> screening;  // put together from the file's ScreeningRecords
  Dependencies dependencies;

  // Returns null if no row has that name.
  const Row* row_named(const std::string& name) const {
    const auto row = std::ranges::find(rows, name, &Row::name);
    return row == rows.end() ? nullptr : &*row;
  }

  // Returns the name of what the row is compared with. A row from another revision is a baseline.
  const std::string& baseline_for(const Row& row) const {
    if (row.role == Role::revision) return row.name;
    return row.baseline.empty() ? baseline : row.baseline;
  }
};

// A line of the results file that holds screened members.
struct ScreeningRecord {
  Point point;  // This field has no rows; it identifies the point and the run's conditions.
  Screening screening;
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
  std::string revision;  // the revision that `--against` names
  Shard shard;
  std::string plan_hash;
  std::size_t plan_points = 0;  // in all shards together
  std::vector<Heading> experiments;
  int format = 1;  // 2 if the plan screens a large family
};

struct Results {
  Header header;
  std::vector<Point> points;  // in plan order
  std::vector<Shard> shards;  // the shards that were read; if empty, the header's shard
};

}  // namespace gpuexp::results
