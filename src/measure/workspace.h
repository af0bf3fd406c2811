#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "measure/arrays.h"

namespace gpuexp::measure {

// Outputs start as one of these bit patterns, another in each check. The first is a NaN in every
// floating type. `fmaxf` and `fminf` pass over a NaN, so the others are huge, and of either sign.
inline constexpr std::array<std::uint16_t, 3> poisons{0x7FF5, 0x7B7A, 0xFBFA};

// Returns the contents with the random numbers of that input set. Set 0 is the one that is timed.
Contents for_input_set(Contents contents, int input_set);

// Some of a workspace's regions. The point's buffers come first, under their own indices.
using Regions = std::set<std::size_t>;

// All the device memory that a point's variants can change (its buffers, and the variables of its
// modules), and the state that every run starts from.
class Workspace {
 public:
  // A guard zone is as large as what the largest block writes with one 16-byte store for each
  // thread.
  static constexpr std::int64_t guard_zone_bytes = 16 << 10;

  // Allocates and fills the buffers, with a zone on either side to catch out-of-bounds writes if
  // `guarded`.
  Workspace(backend::Device& device, const Task& task, bool guarded);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Restores the modules' variables to what they were when loaded, for the next point.
  ~Workspace();

  // Takes in a module's variable, and fills it if it is among the symbols. Returns its region if it
  // holds a buffer. Such a variable always starts as its buffer does.
  std::optional<std::size_t> add(const Variable& variable);
  std::size_t buffer_held_by(std::size_t region) const { return *regions_[region].holds; }

  // Makes what has changed part of the starting state. This is for the results of `setup`.
  void adopt_changes();

  // Stops tracking the variables that a CPU function has changed. Such a function cannot reach the
  // device's variables, so these are host variables, which the CPU device's modules hold too.
  void disown_changed_variables();

  // Makes the starting state what it was before `setup`, with the random numbers of that input set.
  void switch_inputs(int input_set);

  // Multiplies the starting contents of those floating buffers by the factor.
  void scale_inputs(const Regions& buffers, double factor);

  // Returns a checksum of each region's starting contents, and 0 for an output.
  std::vector<double> checksums_of_inputs() const;

  // Fills a restored buffer with a pattern, for one run that must not depend on what it held.
  void repoison(std::size_t buffer, std::uint16_t poison);

  // Fills the guard zones anew. An out-of-bounds read may show with one poison and not another.
  void refill_guards(std::uint16_t poison);

  // Returns the regions that differ from the starting state; the next `restore` puts them back.
  Regions find_changes();
  void mark_changed(const Regions& regions) { dirty_.insert(regions.begin(), regions.end()); }
  void restore();
  void put_back(const Regions& regions) const;

  // Describes a write outside a buffer, if there was one.
  std::optional<std::string> find_out_of_bounds_write() const;

  const expr::View& live(std::size_t region) const { return regions_[region].live; }
  const std::string& name(std::size_t region) const { return regions_[region].name; }
  bool is_output(std::size_t region) const { return !start_of(regions_[region]); }
  const expr::View& start(std::size_t region) const { return start_of(regions_[region])->view; }
  bool was_set_up(std::size_t region) const { return set_up_.contains(region); }
  expr::View with_guards(std::size_t buffer) const;
  std::vector<void*> buffer_addresses() const;
  std::vector<backend::Bytes> all_memory() const;

  // Returns each buffer's starting contents; an output has none.
  std::vector<expr::View> starting_buffers() const;

 private:
  struct Region {
    std::string name;
    expr::View live;
    std::optional<Array> start;        // nullopt for an output, which starts as poison
    std::optional<Array> loaded;       // a module's variable as it was when loaded
    std::optional<std::size_t> holds;  // the buffer that a variable holds; it has no `start` then
  };
  struct Guard {
    std::size_t buffer = 0;
    expr::View zone;
    std::int64_t first_index = 0;  // the zone's first element, as an index of the buffer
    std::uint16_t pattern = 0;
  };

  void add_buffer(const Buffer& buffer);
  void convert_start(std::size_t declared);
  const std::optional<Array>& start_of(const Region& region) const {
    return (region.holds ? regions_[*region.holds] : region).start;
  }

  backend::Device& device_;
  const Task& task_;
  std::int64_t guard_bytes_;
  std::vector<backend::Memory> allocations_;
  std::vector<Region> regions_;
  std::vector<Guard> guards_;
  Regions dirty_;
  Regions set_up_;  // the regions that `setup` writes
};

}  // namespace gpuexp::measure
