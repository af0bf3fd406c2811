#include "plan/derived/recorded.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/print.h"
#include "support/hash.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

bool is_one_kernel(const Variant& variant) {
  return variant.calls.size() == 1 && variant.calls[0].kind == CallKind::kernel;
}

bool launches_same_kernel(const Variant& a, const Variant& b) {
  const auto name = [](const Variant& of) {
    return bare_name(Signature(of.calls[0].function).name);
  };
  return is_one_kernel(a) && is_one_kernel(b) && name(a) == name(b);
}

void for_each_pointer(std::vector<Argument>& arguments,
                      const std::function<void(Argument::Pointer&)>& visit) {
  for (Argument& argument : arguments) {
    if (auto* pointer = std::get_if<Argument::Pointer>(&argument.value)) visit(*pointer);
    if (auto* fields = std::get_if<Argument::Fields>(&argument.value))
      for_each_pointer(*fields, visit);
  }
}

std::vector<std::size_t> buffers_of(Call call) {
  std::vector<std::size_t> used;
  for_each_pointer(call.args, [&](const Argument::Pointer& pointer) {
    if (!contains(used, pointer.buffer)) used.push_back(pointer.buffer);
  });
  return used;
}

// Buffers match by their names if those are the same, and otherwise in the order of the arguments.
// Returns each recorded buffer's index in `point`, unless their types or sizes differ.
std::optional<std::map<std::size_t, std::size_t>> match_buffers(const Call& now,
                                                                const Point& recorded,
                                                                const Call& call,
                                                                const Point& point) {
  std::vector<std::size_t> theirs = buffers_of(now), ours = buffers_of(call);
  const auto their_name = [&](std::size_t k) { return recorded.buffers[k].name; };
  const auto our_name = [&](std::size_t k) { return point.buffers[k].name; };
  if (std::ranges::is_permutation(collect(theirs, their_name), collect(ours, our_name))) {
    std::ranges::sort(theirs, {}, their_name);
    std::ranges::sort(ours, {}, our_name);
  }
  const auto are_alike = [&](std::size_t their, std::size_t our) {
    const Buffer &a = recorded.buffers[their], &b = point.buffers[our];
    return a.type == b.type && a.size == b.size;
  };
  if (!std::ranges::equal(theirs, ours, are_alike)) return std::nullopt;
  std::map<std::size_t, std::size_t> pairs;
  for (std::size_t k = 0; k < theirs.size(); ++k) pairs[theirs[k]] = ours[k];
  return pairs;
}

bool start_alike(const Buffer& a, const Buffer& b) {
  if (!a.init || !b.init) return true;
  const auto identity = [](const Contents& contents) {
    const auto* file = std::get_if<DataFile>(&contents);
    return file != nullptr ? hash_of_file(file->path) : std::get<expr::Program>(contents).text;
  };
  return identity(*a.init) == identity(*b.init);
}

struct Counterpart {
  const Point* point;
  const Variant* variant;
};

// An edit may change a kernel's template arguments, and a program may launch several instances of
// one template. So the same name counts first, and then the same experiment.
std::vector<Counterpart> find_counterparts(const std::vector<Point>& recorded, const Point& point,
                                           const Variant& variant) {
  std::vector<Counterpart> found;
  for (const Point& each : recorded) {
    for (const Variant& now : each.variants) {
      if (launches_same_kernel(now, variant)) found.push_back({&each, &now});
    }
  }
  const auto prefer = [&](const auto& is_better) {
    if (std::ranges::any_of(found, is_better)) std::erase_if(found, std::not_fn(is_better));
  };
  prefer([&](const Counterpart& each) {
    return Signature(each.variant->calls[0].function).name ==
           Signature(variant.calls[0].function).name;
  });
  prefer([&](const Counterpart& each) { return each.point->experiment == point.experiment; });
  prefer([&](const Counterpart& each) {
    return each.variant->name == (variant.origin.empty() ? variant.name : variant.origin);
  });
  return found;
}

// Returns why the variant keeps its launch, or "".
std::string take_launch_from(const ProgramRecorder::Recording& recording, const Point& point,
                             Variant& variant) {
  if (!recording.obstacle.empty()) return recording.obstacle;
  const std::vector<Counterpart> found = find_counterparts(recording.points, point, variant);
  if (found.size() != 1)
    return found.empty() ? "the program no longer launches it"
                         : "the program now launches it in several ways";
  const Point& recorded = *found[0].point;
  const auto pairs = match_buffers(found[0].variant->calls[0], recorded, variant.calls[0], point);
  if (!pairs) return "the program now gives it other buffers";
  const std::string before = describe(variant.calls[0], point);
  Call& call = variant.calls[0];
  const Call& now = found[0].variant->calls[0];
  call.function = now.function;
  call.launch = now.launch;
  call.args = now.args;
  for_each_pointer(call.args,
                   [&](Argument::Pointer& pointer) { pointer.buffer = pairs->at(pointer.buffer); });

  std::vector<std::string> remarks;
  if (describe(call, point) != before)
    remarks.push_back("it is launched as its program now does: " + describe(call, point));
  const auto has_same_data = [&](const auto& pair) {
    return start_alike(recorded.buffers[pair.first], point.buffers[pair.second]);
  };
  const auto is_same_symbol = [&](const Symbol& symbol) {
    const auto earlier = std::ranges::find(point.symbols, symbol.name, &Symbol::name);
    return earlier != point.symbols.end() &&
           (symbol.buffer || start_alike({.init = symbol.init}, {.init = earlier->init}));
  };
  if (!std::ranges::all_of(*pairs, has_same_data) ||
      !std::ranges::all_of(recorded.symbols, is_same_symbol))
    remarks.emplace_back(
        "it runs on the recorded inputs, but its program now makes others; if that edit was meant, "
        "record it again with `gpuexp init`");
  variant.remark = join(remarks, "; ");
  return {};
}

}  // namespace

void follow_program(const config::Recorded& program, ProgramRecorder& recorder, const Point& point,
                    bool is_as_recorded, Variant& variant) {
  if (!is_one_kernel(variant) || !recorder.has_changed(program, variant.calls[0].source)) return;
  const Call& call = variant.calls[0];
  const std::string obstacle =
      program.is_prebuilt ? "gpuexp cannot build a program that was given with --program"
      : !is_as_recorded   ? "the experiment's parameters are swept or replaced"
                          : take_launch_from(recorder.record(program, call.source, point.directory),
                                             point, variant);
  variant.may_be_stale = !obstacle.empty();
  if (variant.may_be_stale) {
    variant.remark = fmt::format(
        "its launch may be stale: the program's host code differs from what was recorded, and {}; "
        "record it again with `gpuexp init`, or delete `recorded` from the YAML to keep this "
        "launch",
        obstacle);
  }
}

}  // namespace gpuexp::plan
