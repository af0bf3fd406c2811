#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "measure/arrays.h"

namespace gpuexp::measure {

// What outputs start as, in each of a point's checks. The first is a NaN in every floating type.
// `fmaxf` and `fminf` pass over that, so the others are huge, and of either sign.
inline constexpr std::array<std::uint16_t, 3> poisons{0x7FF5, 0x7B7A, 0xFBFA};

// Which inputs a run has. The second draw has other random numbers or, for want of any, halves the
// floating inputs.
enum class InputSet { first, reseeded, halved };
Contents for_input_set(Contents contents, InputSet inputs);

// Some of a workspace's regions. The point's buffers come first, under their own indices.
using Regions = std::set<std::size_t>;

// All the device memory that a point's variants can change (its buffers, and the variables of its
// modules), and the state that every run starts from.
class Workspace {
 public:
  // As much as the largest block writes with one 16-byte store for each thread.
  static constexpr std::int64_t guard_zone_bytes = 16 << 10;

  // Allocates and fills the buffers, with a zone on either side to catch stray writes if `guarded`.
  Workspace(backend::Device& device, const Task& task, bool guarded);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Puts the modules' variables back as they were loaded, for the next point.
  ~Workspace();

  // Takes in a module's variable, and fills it if it is among the symbols.
  void add(const Variable& variable);

  // Makes what has changed part of the starting state: for after `setup`.
  void adopt_changes();

  // For after a CPU function, which cannot reach the device's variables: any that it changed are
  // the host code's own, which the CPU device's modules hold too, and must be left alone.
  void disown_changed_variables();

  // Makes the starting state what it was before `setup`, but with that draw of the inputs.
  void switch_inputs(InputSet inputs);

  // Gives a restored output another poison, for a run that should not depend on which it has.
  void repoison(std::size_t output, std::uint16_t poison);

  // Likewise for the guard zones: a stray read may show with one and not with another.
  void refill_guards(std::uint16_t poison);

  // The regions that differ from the starting state; the next `restore` puts them back.
  Regions find_changes();
  void mark_changed(const Regions& regions) { dirty_.insert(regions.begin(), regions.end()); }
  void restore() { put_back(std::exchange(dirty_, {})); }
  void put_back(const Regions& regions) const;

  // Describes a write outside a buffer, if there was one.
  std::optional<std::string> find_out_of_bounds_write() const;

  const expr::View& live(std::size_t region) const { return regions_[region].live; }
  const std::string& name(std::size_t region) const { return regions_[region].name; }
  bool is_output(std::size_t region) const { return !regions_[region].start; }
  expr::View with_guards(std::size_t buffer) const;
  std::vector<void*> buffer_addresses() const;
  std::vector<backend::Bytes> all_memory() const;

  // Each buffer's starting contents; an output has none.
  std::vector<expr::View> starting_buffers() const;

 private:
  struct Region {
    std::string name;
    expr::View live;
    std::optional<Array> start;   // none: poison
    std::optional<Array> loaded;  // of a variable
  };
  struct Guard {
    std::size_t buffer = 0;
    expr::View zone;
    std::int64_t first_index = 0;  // as the buffer counts
    std::uint16_t pattern = 0;
  };

  void add_buffer(const Buffer& buffer);

  backend::Device& device_;
  const Task& task_;
  std::int64_t guard_bytes_;
  std::vector<backend::Memory> allocations_;
  std::vector<Region> regions_;
  std::vector<Guard> guards_;
  Regions dirty_;
};

}  // namespace gpuexp::measure
