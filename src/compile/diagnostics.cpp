#include "compile/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/toolchain.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Of "FILE:LINE: warning: ..." or "FILE:LINE:COLUMN: note: ...".
Position position_of(std::string_view line) {
  std::string_view file = line.substr(0, std::min(line.find(": warning"), line.find(": note")));
  int number = 0;
  while (true) {
    const std::size_t colon = file.find_last_not_of("0123456789");
    if (colon == file.npos || colon + 1 == file.size() || file[colon] != ':') break;
    number = std::stoi(std::string(file.substr(colon + 1)));
    file = file.substr(0, colon);
  }
  if (!fs::path(file).is_absolute() || !fs::is_regular_file(file)) return {};
  return {std::make_shared<Document>(Document{std::string(file), read_file(file)}), number, 1};
}

}  // namespace

std::string compiler_complaint(std::string_view log) {
  constexpr std::size_t most_lines = 12;
  for (const char* sign : {"No space left on device", "Disk quota exceeded",
                           "File size limit exceeded", "Failed to preprocess host compiler",
                           "Unsupported gpu architecture", "unsupported GNU version"}) {
    if (has(log, sign)) throw MachineError(fmt::format("the compiler cannot work: {}", trim(log)));
  }
  const auto lines = split(log, '\n');
  auto line =
      std::ranges::find_if(lines, [](auto l) { return has(l, "error") && !has(l, "ptxas info"); });
  if (line == lines.end()) line = lines.begin();
  if (line != lines.end() && (has(*line, "gpuexp::as_kernel") || has(*line, "parameters_of"))) {
    return "the name does not pick out exactly one function: its template arguments do not fit, or "
           "it is "
           "overloaded, perhaps by one of CUDA's own";
  }
  std::vector<std::string> kept;
  for (; line != lines.end() && kept.size() < most_lines; ++line) {
    if (trim(*line).empty() || line->starts_with("ptxas info") ||
        has(*line, "detected in the compilation"))
      continue;
    kept.push_back(replace_all(std::string(*line), wrapper_file, "<generated>"));
  }
  return kept.empty() ? "the compiler failed without a message" : join(kept, "\n");
}

void refuse_overridden_defines(const plan::Source& source, std::string_view log) {
  const auto lines = split(log, '\n');
  for (const auto& [name, value] : source.defines) {
    const auto is_warning = [&, &name = name](std::string_view line) {
      return has(line, fmt::format("\"{}\" redefined", name)) ||
             has(line, fmt::format("'{}' redefined", name)) ||
             has(line, fmt::format("'{}' macro redefined", name));
    };
    // One of the warning and its note is in the user's file; the other is in the wrapper.
    for (auto line = std::ranges::find_if(lines, is_warning); line != lines.end(); ++line) {
      if (const Position at = position_of(*line); at.document) {
        throw InputError(at,
                         fmt::format("this overrides `defines: {{{0}: {1}}}`, so every value would "
                                     "give the same code; put it inside #ifndef {0} ... #endif",
                                     name, value));
      }
    }
  }
}

}  // namespace gpuexp::compile
