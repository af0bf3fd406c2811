#include "init/recorded.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

// Returns a message for each kernel that is in no experiment, and for each limit that was reached.
Lines gaps_in(const std::vector<RecordedCall>& calls, const recording::Counts& counts) {
  constexpr std::size_t max_named = 8;
  Lines gaps;
  const auto add_once = [](Lines& lines, const std::string& line) {
    if (!contains(lines, line)) lines.push_back(line);
  };
  for (const RecordedCall& call : calls) {
    const bool has_other = std::ranges::any_of(calls, [&](const RecordedCall& other) {
      return other.kernel == call.kernel && other.gap.empty();
    });
    if (call.gap.empty() || (has_other && call.gap.ends_with("graph"))) continue;
    add_once(gaps, fmt::format("{}{} is left out: {}", has_other ? "a launch of " : "",
                               call.kernel.substr(0, 100), call.gap));
  }
  Lines others;
  std::set<std::string> recorded;
  for (const RecordedCall& call : calls) recorded.insert(call.launched->symbol);
  for (const auto& [symbol, count] : counts) {
    if (!recorded.contains(symbol) && others.size() < max_named)
      add_once(others, bare_name(Signature(symbol).name));
  }
  if (!others.empty())
    gaps.push_back(
        fmt::format("the sources do not define {}; a library's call can be a `host` variant",
                    join(others, ", ")));
  return gaps;
}

}  // namespace

RecordedProgram::RecordedProgram(Program program)
    : program_(std::move(program)), sources_(read_sources(program_)) {
  std::erase_if(sources_, [](const SourceFile& source) { return source.kernels.empty(); });
  if (sources_.empty())
    throw InputError(
        "these files define no __global__ function; give the one with the kernels' bodies too, and "
        "its folder with -I if it is a header");
}

recording::Request RecordedProgram::request() const {
  recording::Request request;
  for (const SourceFile& source : sources_) {
    for (const KernelDeclaration& kernel : source.kernels)
      request.kernels.push_back(bare_name(kernel.name));
    for (const VariableDeclaration& variable : source.variables)
      request.variables.push_back(symbol_of(variable));
  }
  return request;
}

RecordedProgram::Written RecordedProgram::write(const recording::Recording& recording,
                                                const fs::path& data_folder) const {
  RecordedData data(recording.folder, data_folder);
  const auto calls =
      collect(recording.launches, [&](auto& each) { return read_call(each, sources_, data); });
  std::vector<std::pair<std::string, Lines>> experiments;
  for (const VariantGroup& group : find_variant_groups(calls, data))
    experiments.emplace_back(bare_name(group.first().kernel),
                             write_experiment(group, program_, recording.counts, data));

  Written written{
      "# Recorded from one run of the program. The answers are its own outputs: a check shows that "
      "a kernel\n"
      "# agrees with them, not that they are right. To try other sizes, replace the files with "
      "expressions\n# such as randn(), and `check` with a `reference`.\n",
      experiments.size(), gaps_in(calls, recording.counts)};
  for (const std::string& gap : written.gaps)
    written.text += "# Gap: " + replace_all(printable(gap), "\n", " ") + '\n';
  written.text += file_of(experiments);
  return written;
}

}  // namespace gpuexp::init
