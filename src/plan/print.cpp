#include "plan/print.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "core_types/to_string.h"
#include "support/text.h"

namespace gpuexp::plan {

std::string describe(const Call& call, const Point& point) {
  if (call.python) {
    std::string text = replace_all(call.function, "\n", " ") + "  Python";
    for (const Tensor& tensor : call.python->returns) text += ", returns " + tensor.name;
    for (const auto& [name, maker] : call.python->modules)
      text += fmt::format(", {} = {}", name, replace_all(maker, "\n", " "));
    return text;
  }
  std::string text =
      fmt::format("{}({})  ", call.function, plan::describe(call.args, point.buffers));
  text += call.kind == CallKind::kernel ? to_string(call.launch)
          : call.kind == CallKind::host ? "host function"
                                        : "on the CPU";
  for (const auto& [name, value] : call.source.defines) text += fmt::format(", {}={}", name, value);
  for (const std::string& flag : call.source.flags) text += ' ' + flag;
  return text;
}

namespace {

std::string describe_memory(const Point& point) {
  const auto buffers = collect(point.buffers, [](const Buffer& buffer) {
    return fmt::format("{} {}[{}]", buffer.name, name_of(buffer.type),
                       fmt::join(buffer.shape, ", "));
  });
  if (buffers.empty()) return "no buffers";
  return fmt::format("{}; {} with copies", join(buffers, ", "),
                     format_bytes(memory_needed_bytes(point)));
}

// Visits every variant that is sure to run, resolving large families in chunks to bound memory. For
// a search, only the first member is visited.
void for_each_variant(
    const Plan& plan, std::size_t index, const Point& point,
    const std::function<void(const Variant&, const Point& with_its_buffers)>& visit) {
  constexpr std::size_t chunk_size = 1024;
  for (const Variant& variant : point.variants) visit(variant, point);
  if (!point.is_screened) return;
  for (const SearchSpace& space : plan.roster(index)->spaces) {
    for (std::size_t k = 0; k < space.listed.size() && !space.is_searched(); k += chunk_size) {
      const std::size_t count = std::min(chunk_size, space.listed.size() - k);
      const Point batch =
          plan.screening_batch(index, space.members(std::span(space.listed).subspan(k, count)));
      for (const Variant& variant : batch.variants) {
        if (!contains(point.variants, variant.name, &Variant::name)) visit(variant, batch);
      }
    }
  }
}

std::string describe_screening(const SearchSpace& space) {
  std::vector<std::string> limits;
  if (space.max_members) limits.push_back(counted(*space.max_members, "member"));
  if (space.max_seconds) limits.push_back(fmt::format("{} s", *space.max_seconds));
  return fmt::format("for {}, which has {}{:.0f} members{}", space.name(),
                     space.family->is_listed ? "" : "about ", space.size,
                     limits.empty() ? "" : "; its search ends after " + join(limits, " or "));
}

void print_point(const Plan& plan, std::size_t index, const Point& point,
                 const std::function<void(std::string_view)>& write) {
  std::size_t width =
      point.reference.empty() ? display_width("memory") : display_width("reference");
  for (const Variant& variant : point.variants)
    width = std::max(width, display_width(variant.name) + (point.is_screened ? 6 : 0));

  write(fmt::format("  {}\n", point.params.empty() ? "no parameters" : to_string(point.params)));
  const auto line = [&](std::string_view label, std::string_view rest) {
    write(fmt::format("    {:{}}  {}\n", label, width, rest));
  };
  const auto lines = [&](std::string_view label, const std::vector<Call>& calls, const Point& of) {
    for (const Call& call : calls) line(&call == calls.data() ? label : "", describe(call, of));
  };
  line("memory", describe_memory(point));
  lines("setup", point.setup, point);
  lines("reference", point.reference, point);
  for_each_variant(plan, index, point, [&](const Variant& variant, const Point& of) {
    lines(variant.name, variant.calls, of);
    for (const Call& call : variant.reference) line("", "its reference: " + describe(call, of));
    for (const Call& call : variant.tests) line("", "tested by " + describe(call, of));
    if (!variant.skipped.empty())
      line(variant.calls.empty() ? variant.name : "", "skipped: " + variant.skipped);
  });
  for (const Point& check : point.checks) line("check", "also at " + to_string(check.params));
  if (point.is_screened) {
    for (const SearchSpace& space : plan.roster(index)->spaces)
      line("screen", describe_screening(space));
  }
  write("\n");
}

// Evaluates every point to count the rows, and so throws at the first bad point.
std::string summarise(const Plan& plan) {
  std::size_t rows = 0;
  std::size_t skipped = 0;
  std::int64_t max_bytes = 0;
  for (std::size_t k = 0; k < plan.size(); ++k) {
    const Point point = plan.point(k);
    bool can_run = false;
    for_each_variant(plan, k, point, [&](const Variant& variant, const Point&) {
      ++rows;
      skipped += variant.skipped.empty() ? 0 : 1;
      can_run |= variant.skipped.empty();
    });
    if (can_run) max_bytes = std::max(max_bytes, memory_needed_bytes(point));
    if (!point.is_screened) continue;
    for (const SearchSpace& space : plan.roster(k)->spaces)
      rows +=
          static_cast<std::size_t>(std::min<double>(space.max_members.value_or(1), space.size)) - 1;
  }
  return fmt::format("{}, {}{}; at most {} of memory on {}\n", counted(plan.size(), "point"),
                     counted(rows, "row"), skipped > 0 ? fmt::format(" ({} skipped)", skipped) : "",
                     format_bytes(max_bytes), plan.device().name);
}

}  // namespace

void print(const Plan& plan, std::FILE* out) {
  const auto write = [&](std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), out) != text.size())
      throw_errno("cannot write the plan");
  };
  const std::string summary = summarise(plan);
  auto heading = plan.experiments().begin();
  for (std::size_t k = 0; k < plan.size(); ++k) {
    const Point point = plan.point(k);
    if (heading != plan.experiments().end() && heading->name == point.experiment) {
      write(fmt::format("{}{}{}\n\n", heading->name, heading->question.empty() ? "" : ": ",
                        heading->question));
      ++heading;
    }
    print_point(plan, k, point, write);
  }
  write(summary);
  if (std::fflush(out) != 0) throw_errno("cannot write the plan");
}

}  // namespace gpuexp::plan
