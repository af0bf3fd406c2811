#include "backend/cuda/code/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "backend/cuda/code/ptx.h"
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

// Returns the text indented, and with single spaces.
std::string instruction_line(std::string_view text) {
  std::string line = "  ";
  for (const char c : trim(text)) {
    const bool blank = std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!blank || line.back() != ' ') line += blank ? ' ' : c;
  }
  return line;
}

// Replaces each name or number in the line with what `rename` returns for it.
std::string replace_words(std::string_view line, const auto& rename) {
  constexpr std::string_view separators = " ,()[]{}+\"";
  std::string renamed;
  while (!line.empty()) {
    const std::size_t length = std::min(line.find_first_of(separators), line.size());
    renamed += length == 0 ? line.substr(0, 1) : rename(line.substr(0, length));
    line.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return renamed;
}

// Compilers number labels through a whole file, so one kernel's labels depend on the other kernels.
// This function renumbers them from L0, and drops the labels that nothing refers to.
Lines renumber_labels(const Lines& lines) {
  std::set<std::string_view> named;
  for (const std::string& line : lines)
    replace_words(line, [&](std::string_view word) { return *named.insert(word).first; });
  std::map<std::string_view, std::string> labels;
  for (const std::string_view line : lines) {
    const std::string_view label = line.substr(0, line.size() - 1);
    if (!line.starts_with(' ') && named.contains(label))
      labels.try_emplace(label, fmt::format("L{}", labels.size()));
  }
  Lines renamed;
  for (const std::string_view line : lines) {
    const std::string_view label = line.substr(0, line.size() - 1);
    if (line.starts_with(' ')) {
      renamed.push_back(replace_words(line, [&](std::string_view word) {
        return labels.contains(word) ? labels[word] : word;
      }));
    } else if (labels.contains(label)) {
      renamed.push_back(labels[label] + ':');
    }
  }
  return renamed;
}

// ---- SASS ----

// nvdisasm writes a jump's target as "`(.L_x_1)", and cuobjdump as an address, which becomes the
// label "@0xc0" here. RET's operand is dropped: it names the kernel, and would show in every diff.
std::string sass_instruction(std::string_view text) {
  std::string line = instruction_line(before(text, ";"));
  const std::size_t last = line.rfind(' ');
  if (contains(line, " RET.REL") && last > 1) return line.substr(0, last);
  if (const std::string_view rest = after(line, "`("); !rest.empty())
    return fmt::format("{}{}{}", before(line, "`("), before(rest, ")"), after(rest, ")"));
  if (contains(line, " BRA") || contains(line, " BSSY") || contains(line, " CALL.REL") ||
      contains(line, " LEPC"))
    line.insert(last + 1, "@");
  return line;
}

// A kernel ends in a branch to itself, which is never reached, and NOPs up to a whole cache line.
void drop_padding(Lines& lines) {
  while (!lines.empty() && lines.back() == "  NOP") lines.pop_back();
  if (lines.size() >= 2 && lines.back() == fmt::format("  BRA {}", before(lines.end()[-2], ":")))
    lines.resize(lines.size() - 2);
}

// ---- PTX ----

struct PtxFunction {
  bool is_kernel = false;
  Lines lines;
};

// Returns the statement on one line, without `//` comments or its semicolon.
std::string ptx_line(const Statement& statement) {
  std::string code;
  for (const std::string_view line : split(statement.text, '\n'))
    (code += before(line, "//")) += ' ';
  return instruction_line(before(code, ";"));
}

std::map<std::string, PtxFunction, std::less<>> ptx_functions(std::string_view ptx) {
  std::map<std::string, PtxFunction, std::less<>> functions;
  Lines* body = nullptr;
  for (const Statement& statement : read_statements(ptx)) {
    if (statement.depth == 0) {
      // A definition starts ".visible .entry name(" or ".func (.param .b32 result) name(".
      const std::string header = statement.text.ends_with(';') ? "" : ptx_line(statement);
      const std::string_view kernel = after(header, ".entry ");
      std::string_view rest = kernel.empty() ? after(header, ".func ") : kernel;
      if (rest.starts_with('(')) rest = after(rest, ")");
      const std::string name(trim(before(rest, "(")));
      body = name.empty() ? nullptr : &(functions[name] = {!kernel.empty()}).lines;
    } else if (body != nullptr && statement.kind == Statement::Kind::label) {
      body->push_back(std::string(statement.word) + ':');
    } else if (body != nullptr && statement.kind == Statement::Kind::instruction) {
      if (!statement.word.empty()) body->push_back(ptx_line(statement));
    }
  }
  return functions;
}

// The names of a kernel's parameters and shared variables contain the kernel's mangled name.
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
    } else if (lines != nullptr && line.starts_with("/*") && contains(line, ';')) {
      const auto address = std::strtoul(line.data() + 2, nullptr, 16);
      lines->push_back(fmt::format("@{:#x}:", address));
      lines->push_back(sass_instruction(after(line, "*/")));
    }
  }
  for (auto& [name, kernel] : listing.kernels) {
    kernel = renumber_labels(kernel);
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
      const std::string line = lines[at];  // This is a copy, because `lines` grows.
      lines[at] = replace_words(without_own_name(line, name), [&](std::string_view word) {
        const auto callee = functions.find(word);
        if (callee != functions.end() && !callee->second.is_kernel &&
            added.insert(callee->first).second) {
          lines.push_back(callee->first + ':');
          lines.insert(lines.end(), callee->second.lines.begin(), callee->second.lines.end());
        }
        return word;
      });
    }
    listing.kernels[name] = renumber_labels(lines);
  }
  return listing;
}

std::optional<fs::path> find_disassembler() {
  std::vector<fs::path> beside_nvcc;
  if (const auto nvcc = find_nvcc()) beside_nvcc.push_back(fs::canonical(*nvcc).parent_path());
  const auto nvdisasm = find_program("nvdisasm", beside_nvcc);
  return nvdisasm ? nvdisasm : find_program("cuobjdump", beside_nvcc);
}

Listing read_listing(const fs::path& cubin, const fs::path& ptx) {
  if (const auto program = find_disassembler()) {
    Command command{{*program, "--dump-sass", fs::absolute(cubin)}};
    if (program->filename() == "nvdisasm") {  // Dataflow analysis takes a third of its time.
      command.argv = {*program, "--print-code", "--no-dataflow", fs::absolute(cubin)};
    }
    const Finished done = run_command(command);
    if (done.ok) return read_sass(done.output);
  }
  return read_ptx(read_file(ptx));
}

}  // namespace gpuexp::backend::cuda
