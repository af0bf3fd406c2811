#include "init/writing.h"

#include <fmt/core.h>

#include <algorithm>

#include "core_types/element_type.h"
#include "init/tokens.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

// An integer stays unquoted, so that it can be swept. Anything else is quoted twice, as C++ text.
std::string define_value(const std::string& text) {
  if (parse_count(text) && std::to_string(*parse_count(text)) == text) return text;
  const char quote = !contains(text, '\'') ? '\'' : '"';
  return yaml_text(quote + text + quote);
}

// Whether the file declares a device function without a body, or an `extern` device variable.
bool may_use_other_files(const fs::path& file, const Program& program) {
  const std::vector<Token> all = read_tokens(file, program.include_directories);
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (!is_any(all[at].text, {"__device__", "__constant__"})) continue;
    const Tokens rest = Tokens(all).subspan(at);
    const std::size_t end = std::min(index_of(rest, ";"), index_of(rest, "{"));
    if (all[at].directive != 0 || (at > 0 && all[at - 1] == "extern") ||
        has_sequence(rest.first(end), {"extern"}) ||
        (end < rest.size() && rest[end] == ";" && rest[end - 1] == ")"))
      return true;
  }
  return false;
}

}  // namespace

std::string Names::take(std::string wanted) {
  constexpr auto reserved =
      "i null true false yes no on off min max sum abs floor ceil sqrt log2 exp log sin cos tanh "
      "round sizeof rand randn nullptr smcount l2bytes warpsize";
  const auto is_ascii = [](char c) { return c == '_' || is_alphanumeric(c); };
  if (wanted.empty() || !std::ranges::all_of(wanted, is_ascii)) wanted = "arg";
  if (contains(split(reserved, ' '), replace_all(to_lower(wanted), "_", "")) ||
      parse_element_type(wanted))
    wanted += '_';
  std::string name = wanted;
  for (int count = 2; !taken_.insert(name).second; ++count) name = wanted + std::to_string(count);
  return name;
}

std::string yaml_text(const std::string& text) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || contains("_./-=", c); };
  if (std::ranges::all_of(text, is_plain) && to_lower(text) != "null" && text != "-") return text;
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c >= 0 && c < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
  }
  return quoted + '"';
}

std::string commented(const std::string& line, const std::string& comment) {
  return fmt::format("{:<50}  # {}", line, comment);
}

std::string source_key(const Program& program, const std::filesystem::path& file) {
  Lines sources{yaml_text(file.string())};
  for (const auto& other : program.files) {
    if (other != file && other.extension() == ".cu" && may_use_other_files(file, program))
      sources.push_back(yaml_text(other.string()));
  }
  return "source: " + (sources.size() == 1 ? sources[0] : '[' + join(sources, ", ") + ']');
}

Lines source_lines(const Program& program, const std::filesystem::path& file) {
  Lines lines{commented(source_key(program, file), "relative to this file")};
  Lines flags;
  for (const auto& directory : program.include_directories)
    flags.push_back(yaml_text("-I" + directory.string()));
  for (const std::string& flag : program.flags) flags.push_back(yaml_text(flag));
  if (!flags.empty()) lines.push_back("flags: [" + join(flags, ", ") + ']');
  Lines defines;
  for (const auto& [name, value] : program.defines)
    defines.push_back(name + ": " + define_value(value));
  if (!defines.empty()) lines.push_back("defines: {" + join(defines, ", ") + '}');
  return lines;
}

std::string file_of(std::vector<std::pair<std::string, Lines>> experiments) {
  const bool several = experiments.size() > 1;
  std::string text;
  for (const std::string& line : several ? Lines(experiments[0].second) : Lines()) {
    const auto has_it = [&](const auto& experiment) { return contains(experiment.second, line); };
    if (!is_any(split(line, ':')[0], {"source", "flags", "defines", "recorded"}) ||
        !std::ranges::all_of(experiments, has_it))
      continue;
    text += (text.empty() ? "\ndefaults:\n  " : "  ") + line + '\n';
    for (auto& [name, lines] : experiments) std::erase(lines, line);
  }
  if (several) text += "\nexperiments:";
  Names names;
  for (const auto& [name, lines] : experiments) {
    text += '\n';
    if (several) text += "  - name: " + names.take(name) + '\n';
    for (const std::string& line : lines) text += (several ? "    " : "") + line + '\n';
  }
  return text;
}

}  // namespace gpuexp::init
