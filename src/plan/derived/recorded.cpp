#include "plan/derived/recorded.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/print.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

bool is_one_kernel(const Variant& variant) {
  return variant.calls.size() == 1 && variant.calls[0].kind == CallKind::kernel;
}

// An edit may change a kernel's template arguments.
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
// Returns false, and changes nothing, unless they have the same types and sizes.
bool take_launch(const Call& now, const Point& recorded, const Point& point, Call& call) {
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
  if (!std::ranges::equal(theirs, ours, are_alike)) return false;
  call.function = now.function;
  call.launch = now.launch;
  call.args = now.args;
  for_each_pointer(call.args, [&](Argument::Pointer& pointer) {
    pointer.buffer = ours[std::ranges::find(theirs, pointer.buffer) - theirs.begin()];
  });
  return true;
}

// Returns why the variant keeps its launch, or "". A program may launch one kernel in several ways,
// and those match the variants in their order.
std::string take_launch_from(const ProgramRecorder::Recording& recording, const Point& point,
                             Variant& variant) {
  auto earlier = std::ranges::count_if(point.variants, [&](const Variant& other) {
    return other.role == variant.role && launches_same_kernel(other, variant);
  });
  std::string obstacle = "the program no longer launches it";
  for (const Point& recorded : recording.points) {
    for (const Variant& now : recorded.variants) {
      if (!launches_same_kernel(now, variant) || earlier-- > 0) continue;
      if (take_launch(now.calls[0], recorded, point, variant.calls[0])) return {};
      obstacle = "the program now gives it other buffers";
    }
  }
  return recording.obstacle.empty() ? obstacle : recording.obstacle;
}

}  // namespace

void follow_program(const config::Recorded& program, ProgramRecorder& recorder, const Point& point,
                    bool is_as_recorded, Variant& variant) {
  if (!is_one_kernel(variant) || !recorder.has_changed(program, variant.calls[0].source)) return;
  const Call& call = variant.calls[0];
  const std::string before = describe(call, point);
  const std::string obstacle =
      program.is_prebuilt ? "gpuexp cannot build a program that was given with --program"
      : !is_as_recorded   ? "the experiment's parameters are swept or replaced"
                          : take_launch_from(recorder.record(program, call.source, point.directory),
                                             point, variant);
  variant.may_be_stale = !obstacle.empty();
  if (variant.may_be_stale) {
    variant.remark = fmt::format(
        "its launch may be stale: the program's host code differs from what was recorded, and {}; "
        "record it again with `gpuexp init`, or delete `recorded` to keep this launch",
        obstacle);
  } else if (describe(call, point) != before) {
    variant.remark = fmt::format(
        "the program's host code differs from what was recorded, so it is launched as the program "
        "does: {}",
        describe(call, point));
  }
}

}  // namespace gpuexp::plan
