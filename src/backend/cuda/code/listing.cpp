#include "backend/cuda/code/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "backend/cuda/toolchain/nvcc.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

using Lines = std::vector<std::string>;

std::string_view before(std::string_view text, std::string_view end) {
  return text.substr(0, text.find(end));
}

std::string_view after(std::string_view text, std::string_view start) {
  const std::size_t at = text.find(start);
  return at == std::string_view::npos ? "" : text.substr(at + start.size());
}

// Indented, with single spaces.
std::string instruction_line(std::string_view text) {
  std::string line = "  ";
  for (const char c : trim(text)) {
    const bool blank = std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!blank || line.back() != ' ') line += blank ? ' ' : c;
  }
  return line;
}

// Calls `rename` with each name or number in the line, and puts its answer there.
template <class Rename>
std::string with_words(std::string_view line, Rename rename) {
  constexpr std::string_view separators = " ,()[]{}+\"";
  std::string renamed;
  while (!line.empty()) {
    const std::size_t length = std::min(line.find_first_of(separators), line.size());
    renamed += length == 0 ? line.substr(0, 1) : rename(line.substr(0, length));
    line.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return renamed;
}

// Compilers number labels through a whole file, so one kernel's depend on the others. This counts
// them from L0, and drops those that nothing names.
Lines with_own_labels(const Lines& lines) {
  std::set<std::string_view> named;
  for (const std::string& line : lines) {
    with_words(line, [&](std::string_view word) { return *named.insert(word).first; });
  }
  std::map<std::string_view, std::string> labels;
  for (const std::string_view line : lines) {
    const std::string_view label = line.substr(0, line.size() - 1);
    if (!line.starts_with(' ') && named.contains(label)) {
      labels.try_emplace(label, fmt::format("L{}", labels.size()));
    }
  }
  const auto rename = [&](std::string_view word) -> std::string_view {
    const auto label = labels.find(word);
    return label == labels.end() ? word : label->second;
  };
  Lines renamed;
  for (const std::string_view line : lines) {
    if (line.starts_with(' ')) {
      renamed.push_back(with_words(line, rename));
    } else if (const auto label = labels.find(line.substr(0, line.size() - 1));
               label != labels.end()) {
      renamed.push_back(label->second + ':');
    }
  }
  return renamed;
}

// ---- SASS ----

// nvdisasm writes a jump's target as "`(.L_x_1)", and cuobjdump as an address, which becomes the
// label "@0xc0" here. A return names its kernel, which would make every diff show it.
std::string sass_instruction(std::string_view text) {
  std::string line = instruction_line(before(text, ";"));
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  const std::size_t last = line.rfind(' ');
  if (has(" RET.REL")) return line.substr(0, last);
  if (has("`(")) {
    return fmt::format("{}{}{}", before(line, "`("), before(after(line, "`("), ")"),
                       after(after(line, "`("), ")"));
  }
  if (has(" BRA") || has(" BSSY") || has(" CALL.REL") || has(" LEPC")) line.insert(last + 1, "@");
  return line;
}

// A kernel ends in a branch to itself, which is never reached, and NOPs up to a whole cache line.
void drop_padding(Lines& lines) {
  while (!lines.empty() && lines.back() == "  NOP") lines.pop_back();
  if (lines.size() < 2) return;
  if (lines.back() == fmt::format("  BRA {}", before(lines[lines.size() - 2], ":"))) {
    lines.resize(lines.size() - 2);
  }
}

// ---- PTX ----

struct PtxFunction {
  bool is_kernel = false;
  Lines lines;
};

// The name in ".visible .entry name(" or ".func (.param .b32 result) name(".
std::string_view ptx_function_name(std::string_view declaration) {
  if (trim(declaration).starts_with('(')) declaration = after(declaration, ")");
  return trim(before(declaration, "("));
}

// Takes the statements of a body off the front of `text`, which starts just inside its brace.
Lines take_ptx_body(std::string_view& text) {
  Lines lines;
  for (int depth = 1; depth > 0 && !(text = trim(text)).empty();) {
    std::size_t length = 1;
    const std::string_view word = text.substr(0, text.find_first_of(" \t\n;"));
    const std::string_view label = before(word, ":");
    if (text[0] == '{' || text[0] == '}') {
      depth += text[0] == '{' ? 1 : -1;
    } else if (word == ".loc") {  // the one statement without a semicolon
      length = before(text, "\n").size();
    } else if (label != word && !word.substr(label.size()).starts_with("::")) {
      length = label.size() + 1;
      lines.emplace_back(text.substr(0, length));
    } else {
      const std::string_view statement = before(text, ";");
      length = statement.size() + 1;
      if (!statement.empty() && !word.starts_with('.'))
        lines.push_back(instruction_line(statement));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return lines;
}

std::map<std::string, PtxFunction, std::less<>> ptx_functions(std::string_view source) {
  std::string code;
  for (const std::string_view line : split(source, '\n')) (code += before(line, "//")) += '\n';
  std::map<std::string, PtxFunction, std::less<>> functions;
  for (std::string_view text = code;;) {
    const std::size_t end = text.find_first_of(";{");
    if (end == std::string_view::npos) return functions;
    const std::string_view head = text.substr(0, end);
    const bool has_body = text[end] == '{';
    text.remove_prefix(end + 1);
    const std::string_view kernel = after(head, ".entry ");
    const std::string_view declaration = kernel.empty() ? after(head, ".func ") : kernel;
    if (!has_body || declaration.empty()) continue;
    functions[std::string(ptx_function_name(declaration))] = {!kernel.empty(), take_ptx_body(text)};
  }
}

// A kernel's parameters and shared variables have its mangled name in theirs.
std::string without_own_name(std::string line, const std::string& kernel) {
  line = replace_all(std::move(line), kernel + "_param_", "param_");
  const std::string own = "_ZZ" + (kernel.starts_with("_Z") ? kernel.substr(2) : kernel) + "E";
  return replace_all(std::move(line), own, "_");
}

}  // namespace

Listing read_sass(std::string_view text) {
  Listing listing{"SASS"};
  Lines* lines = nullptr;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with(".section\t")) {
      const std::string name(before(after(line, ".text."), ","));
      lines = name.empty() ? nullptr : &listing.kernels[name];
    } else if (line.starts_with("Function : ")) {
      lines = &listing.kernels[std::string(after(line, " : "))];
    } else if (lines != nullptr && line.ends_with(':')) {
      lines->emplace_back(line);
    } else if (lines != nullptr && line.starts_with("/*") && line.find(';') != std::string::npos) {
      const auto address = std::strtoul(line.data() + 2, nullptr, 16);
      lines->push_back(fmt::format("@{:#x}:", address));
      lines->push_back(sass_instruction(after(line, "*/")));
    }
  }
  for (auto& [name, kernel] : listing.kernels) {
    kernel = with_own_labels(kernel);
    drop_padding(kernel);
  }
  return listing;
}

Listing read_ptx(std::string_view text) {
  Listing listing{"PTX"};
  const auto functions = ptx_functions(text);
  for (const auto& [name, function] : functions) {
    if (!function.is_kernel) continue;
    Lines lines = function.lines;
    std::set<std::string_view> added;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      const std::string line = lines[at];  // a copy, as `lines` grows
      lines[at] = with_words(without_own_name(line, name), [&](std::string_view word) {
        const auto callee = functions.find(word);
        if (callee != functions.end() && !callee->second.is_kernel &&
            added.insert(callee->first).second) {
          lines.push_back(callee->first + ':');
          lines.insert(lines.end(), callee->second.lines.begin(), callee->second.lines.end());
        }
        return word;
      });
    }
    listing.kernels[name] = with_own_labels(lines);
  }
  return listing;
}

std::optional<fs::path> find_disassembler() {
  std::vector<fs::path> beside_nvcc;
  if (const auto nvcc = find_nvcc()) {
    beside_nvcc.push_back(fs::canonical(*nvcc).parent_path());
  }
  const auto nvdisasm = find_program("nvdisasm", beside_nvcc);
  return nvdisasm ? nvdisasm : find_program("cuobjdump", beside_nvcc);
}

Listing read_listing(const fs::path& cubin, const fs::path& ptx) {
  if (const auto program = find_disassembler()) {
    Command command{{*program, "--dump-sass", fs::absolute(cubin)}};
    if (program->filename() == "nvdisasm") {  // whose dataflow analysis takes a third of its time
      command.argv = {*program, "--print-code", "--no-dataflow", fs::absolute(cubin)};
    }
    const Finished done = run_command(command);
    if (done.ok) return read_sass(done.output);
  }
  return read_ptx(read_file(ptx));
}

}  // namespace gpuexp::backend::cuda
