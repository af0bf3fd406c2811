#include "measure/workspace.h"

#include <fmt/core.h>

#include <algorithm>

namespace gpuexp::measure {
namespace {

constexpr std::uint16_t first_poison = poisons[0];

}  // namespace

Contents for_input_set(Contents contents, int input_set) {
  auto* program = std::get_if<expr::Program>(&contents);
  if (program != nullptr && input_set > 0)
    program->seed = expr::mix(~program->seed + input_set - 1);
  return contents;
}

Workspace::Workspace(backend::Device& device, const Task& task, bool guarded)
    : device_(device), task_(task), guard_bytes_(guarded ? guard_zone_bytes : 0) {
  for (const Buffer& buffer : task.buffers) add_buffer(buffer);
  for (std::size_t i = 0; i < task.buffers.size(); ++i) {
    if (task.buffers[i].init) convert_start(i);
  }
  restore();
  refill_guards(first_poison);
}

Workspace::~Workspace() {
  for (const Region& region : regions_) {
    if (region.loaded)
      device_.enqueue(backend::Copy{bytes_of(region.live), bytes_of(region.loaded->view)});
  }
}

void Workspace::add_buffer(const Buffer& buffer) {
  const std::size_t index = regions_.size();
  expr::View live{nullptr, buffer.type, buffer.size};
  std::byte* base =
      allocations_.emplace_back(device_.allocate(live.size_bytes() + 3 * guard_bytes_)).get();
  // Small allocations land wherever there is room, and where a buffer starts within a kilobyte can
  // change an atomic's time by 1.7 times. So every buffer starts alike, on a zone's boundary.
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(base));
  live.data = guard_bytes_ == 0 ? base : base + 2 * guard_bytes_ - address % guard_bytes_;
  if (const std::int64_t size = guard_bytes_ / size_of(buffer.type); size > 0) {
    for (const std::int64_t first : {-size, buffer.size}) {
      const expr::View zone{bytes_of(live).data + first * size_of(buffer.type), buffer.type, size};
      guards_.push_back({index, zone, first});
    }
  }
  regions_.push_back({buffer.name, live});
  if (buffer.init) {
    fill(device_, live, *buffer.init, starting_buffers());
    regions_.back().start = copy_of(device_, live);
  } else {
    device_.enqueue(backend::FillPattern{bytes_of(live), first_poison});
  }
}

// Gives the buffer's starting values to its copies in other types.
void Workspace::convert_start(std::size_t declared) {
  for (std::size_t i = 0; i < task_.buffers.size(); ++i) {
    if (task_.buffers[i].converted_from != declared) continue;
    Region& region = regions_[i];
    if (!region.start) region.start.emplace(device_, region.live);
    dirty_.insert(i);
    const backend::Tally misfits =
        device_.tally(backend::Import{region.start->view, start(declared)});
    if (misfits.count == 0) continue;
    throw BadElement(fmt::format(
        "{0}[{1}] is {2}, which does not fit a variant's {3}; give {0} values that {3} can hold, "
        "as with `init: i % 100`, or change the `setup` that fills it",
        region.name, misfits.first, read_element(device_, start(declared), misfits.first).as_real(),
        name_of(region.live.type)));
  }
}

std::optional<std::size_t> Workspace::add(const Variable& variable) {
  const expr::View live{device_.address_of(variable), variable.type,
                        variable.size_bytes / size_of(variable.type)};
  const auto symbol = std::ranges::find(task_.symbols, variable.name, &Symbol::name);
  if (live.data == nullptr && symbol != task_.symbols.end())
    throw backend::Crash(variable.name +
                         " is not a __constant__ or __device__ variable; in `symbols`, name the "
                         "variable that the kernel reads, or declare this one __constant__");
  if (live.data == nullptr) return std::nullopt;
  const auto is_it = [&](const Region& region) { return region.live.data == live.data; };
  const std::size_t index = std::ranges::find_if(regions_, is_it) - regions_.begin();
  if (index == regions_.size()) {
    Region& region = regions_.emplace_back(Region{variable.name, live, {}, copy_of(device_, live)});
    if (symbol != task_.symbols.end() && symbol->buffer) {
      region.holds = symbol->buffer;
      put_back({index});
    } else {
      if (symbol != task_.symbols.end()) fill(device_, live, symbol->init, starting_buffers());
      // Instrumented code is loaded after `setup`, and must find what that left in the variable.
      for (const std::size_t filled : set_up_) {
        const Region& same = regions_[filled];
        if (same.loaded && same.name == variable.name &&
            same.live.size_bytes() == live.size_bytes())
          device_.enqueue(backend::Copy{bytes_of(live), bytes_of(same.start->view)});
      }
      region.start = copy_of(device_, live);
    }
  }
  return regions_[index].holds ? std::optional(index) : std::nullopt;
}

void Workspace::adopt_changes() {
  for (const std::size_t changed : find_changes()) {
    const Region& source = regions_[changed];
    if (source.holds) continue;  // its buffer has the changes too
    set_up_.insert(changed);
    // One file may be in several modules, each with its own copy of a variable.
    for (Region& region : regions_) {
      const bool is_copy = region.loaded && source.loaded && region.name == source.name &&
                           region.live.size_bytes() == source.live.size_bytes();
      if (&region != &source && !is_copy) continue;
      if (!region.start) region.start.emplace(device_, region.live);
      device_.enqueue(backend::Copy{bytes_of(region.start->view), bytes_of(source.live)});
      dirty_.insert(&region - regions_.data());
    }
    convert_start(changed);
  }
}

void Workspace::disown_changed_variables() {
  for (const std::size_t changed : find_changes()) {
    if (regions_[changed].loaded) regions_[changed].live.size = 0;
  }
}

void Workspace::switch_inputs(int input_set) {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = regions_[i];
    if (!region.start || region.live.size == 0 || declared_index(task_.buffers, i) != i) continue;
    const expr::View& start = region.start->view;
    const auto symbol = std::ranges::find(task_.symbols, region.name, &Symbol::name);
    if (!region.loaded && task_.buffers[i].init) {
      fill(device_, start, for_input_set(*task_.buffers[i].init, input_set), starting_buffers());
      convert_start(i);
    } else if (!region.loaded) {
      device_.enqueue(backend::FillPattern{bytes_of(start), first_poison});
    } else if (symbol != task_.symbols.end()) {
      fill(device_, start, for_input_set(symbol->init, input_set), starting_buffers());
    } else {
      device_.enqueue(backend::Copy{bytes_of(start), bytes_of(region.loaded->view)});
    }
    dirty_.insert(i);
  }
}

void Workspace::scale_inputs(const Regions& buffers, double factor) {
  for (const std::size_t i : buffers) {
    const expr::View& start = regions_[i].start->view;
    device_.enqueue(backend::Convert{start, start, factor});
    convert_start(i);
  }
  mark_changed(buffers);
}

std::vector<double> Workspace::checksums_of_inputs() const {
  std::vector<backend::Pass> passes;
  passes.reserve(regions_.size());
  for (const Region& region : regions_)
    passes.emplace_back(backend::Checksum{region.start ? region.start->view : expr::View()});
  std::vector<double> checksums;
  for (const backend::Tally& tally : device_.tally_each(passes)) checksums.push_back(tally.sum);
  return checksums;
}

void Workspace::repoison(std::size_t buffer, std::uint16_t poison) {
  for (const Region& region : regions_) {
    if (&region == &regions_[buffer] || region.holds == buffer)
      device_.enqueue(backend::FillPattern{bytes_of(region.live), poison});
  }
  dirty_.insert(buffer);
}

// Each buffer's zones hold a value of their own, so that copying one zone to another shows.
void Workspace::refill_guards(std::uint16_t poison) {
  for (Guard& guard : guards_) {
    guard.pattern = poison ^ (guard.buffer % 15 + 1) ^ (guard.buffer % 2 << 15);
    device_.enqueue(backend::FillPattern{bytes_of(guard.zone), guard.pattern});
  }
}

Regions Workspace::find_changes() {
  std::vector<backend::Pass> passes;
  for (const Region& region : regions_) {
    if (const auto& start = start_of(region)) {
      passes.emplace_back(backend::FindChanged{bytes_of(region.live), bytes_of(start->view)});
    } else {
      passes.emplace_back(
          backend::FindPattern{region.live, region.live, first_poison, false, false});
    }
  }
  const std::vector<backend::Tally> found = device_.tally_each(passes);
  Regions changed;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].count > 0) changed.insert(i);
  }
  mark_changed(changed);
  return changed;
}

void Workspace::restore() {
  for (std::size_t i = task_.buffers.size(); i < regions_.size(); ++i) {
    if (regions_[i].holds && dirty_.contains(*regions_[i].holds)) dirty_.insert(i);
  }
  put_back(std::exchange(dirty_, {}));
}

void Workspace::put_back(const Regions& regions) const {
  for (const std::size_t i : regions) {
    const Region& region = regions_[i];
    if (const auto& start = start_of(region)) {
      device_.enqueue(backend::Copy{bytes_of(region.live), bytes_of(start->view)});
    } else {
      device_.enqueue(backend::FillPattern{bytes_of(region.live), first_poison});
    }
  }
}

std::optional<std::string> Workspace::find_out_of_bounds_write() const {
  std::vector<backend::Pass> passes;
  passes.reserve(guards_.size());
  for (const Guard& guard : guards_)
    passes.emplace_back(backend::FindPattern{guard.zone, guard.zone, guard.pattern, false, false});
  const std::vector<backend::Tally> found = device_.tally_each(passes);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].count == 0) continue;
    const Guard& guard = guards_[i];
    return fmt::format(
        "writes outside {0}, which has {1} elements: first at {0}[{2}]; check the kernel's bounds "
        "test, since the last block may have spare threads, and the `size` of {0}",
        name(guard.buffer), live(guard.buffer).size, guard.first_index + found[i].first);
  }
  return std::nullopt;
}

expr::View Workspace::with_guards(std::size_t buffer) const {
  const expr::View& inner = live(buffer);
  return {bytes_of(inner).data - guard_bytes_, inner.type,
          inner.size + 2 * guard_bytes_ / size_of(inner.type)};
}

std::vector<backend::Bytes> Workspace::all_memory() const {
  std::vector<backend::Bytes> all(regions_.size());
  std::ranges::transform(regions_, all.begin(), [](const Region& r) { return bytes_of(r.live); });
  return all;
}

std::vector<void*> Workspace::buffer_addresses() const {
  std::vector<void*> addresses(task_.buffers.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) addresses[i] = live(i).data;
  return addresses;
}

std::vector<expr::View> Workspace::starting_buffers() const {
  std::vector<expr::View> views(task_.buffers.size());
  for (std::size_t i = 0; i < views.size() && i < regions_.size(); ++i) {
    if (regions_[i].start) views[i] = regions_[i].start->view;
  }
  return views;
}

}  // namespace gpuexp::measure
