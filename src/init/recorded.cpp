#include "init/recorded.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/device_code.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/signature.h"
#include "support/text.h"
#include "task/data.h"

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
    gaps.push_back(fmt::format(
        "the sources do not define {}; give init their files too, or to time a library's call, add "
        "the C++ function that makes it as a variant: {{host: FUNCTION}}",
        join(others, ", ")));
  return gaps;
}

}  // namespace

std::string hash_of_host_code(const Program& program) {
  std::set<fs::path> files;
  for (const fs::path& file : program.files) {
    if (!fs::exists(file)) continue;
    files.insert(file);
    if (!is_compiled(file))
      files.merge(included_by(file, program.include_directories, /*with_angle_brackets=*/true));
  }
  Lines hashes = collect(files, [](const fs::path& file) {
    return is_compiled(file) ? hash_of_file(file) : hash_of(without_device_bodies(read_file(file)));
  });
  std::ranges::sort(hashes);  // A copy at another revision has other paths.
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  return hash_of(join(hashes, "")).substr(0, 12);
}

RecordedProgram::RecordedProgram(Program program)
    : program_(std::move(program)), sources_(read_sources(program_, /*with_angle_brackets=*/true)) {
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
                                                const fs::path& data_folder,
                                                const std::string& how) const {
  RecordedData data(recording.folder, data_folder);
  const auto calls =
      collect(recording.launches, [&](auto& each) { return read_call(each, sources_, data); });
  std::vector<std::pair<std::string, Lines>> experiments;
  Written written{
      "# Recorded from one run of the program. The answers are its own outputs: a check shows that "
      "a kernel\n"
      "# agrees with them, not that they are right. To try other sizes, replace the files with "
      "expressions\n# such as randn(), and `check` with a `reference`.\n",
      {},
      gaps_in(calls, recording.counts)};
  for (const VariantGroup& group : find_variant_groups(calls, data)) {
    auto [lines, head_starts] = write_experiment(group, program_, recording, data);
    for (const std::size_t buffer : head_starts)
      written.head_starts.push_back({experiments.size(), buffer, group.buffers[buffer]->memory});
    if (!how.empty()) lines.push_back(how);
    experiments.emplace_back(bare_name(group.first().kernel), lines);
    written.experiments.push_back(collect(group.members, [&](const VariantGroup::Member& member) {
      return member.agrees ? std::optional<std::size_t>(member.call - calls.data()) : std::nullopt;
    }));
  }
  for (const std::string& gap : written.gaps)
    written.text += "# Gap: " + replace_all(printable(gap), "\n", " ") + '\n';
  written.text += file_of(experiments);
  return written;
}

}  // namespace gpuexp::init
