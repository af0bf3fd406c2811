#include "compile/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/toolchain.h"
#include "init/declarations.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_report(std::string_view line) {
  return has(line, "ptxas info") || has(line, "nvlink info") || has(line, "bytes stack frame");
}

// For what a project's own build usually supplies.
std::string advice_on(std::string_view error) {
  if (error.ends_with("No such file or directory") && has(error, "fatal error"))
    return "\n  (name its folder with `flags: [-IFOLDER]`, or `gpuexp init -I FOLDER`)";
  const auto words = split(error, '"');
  const bool is_macro = error.ends_with("is undefined") || has(error, "was not declared");
  const std::string_view name = words.size() == 3               ? words[1]
                                : split(error, '\'').size() > 2 ? split(error, '\'')[1]
                                                                : "";
  if (!is_macro || name.empty() ||
      std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; }))
    return {};
  return fmt::format(
      "\n  (if it is a macro, add `defines: {{{0}: VALUE}}`, or use `gpuexp init -D {0}=VALUE`)",
      name);
}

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
  for (const char* sign :
       {"No space left on device", "Disk quota exceeded", "File size limit exceeded",
        "Failed to preprocess host compiler", "unsupported GNU version"}) {
    if (has(log, sign)) throw MachineError(fmt::format("the compiler cannot work: {}", trim(log)));
  }
  const auto lines = split(log, '\n');
  auto line = std::ranges::find_if(
      lines, [](auto l) { return (has(l, "error") || has(l, " fatal ")) && !is_report(l); });
  if (line != lines.end() && line->starts_with("collect2")) {  // the linker has said why before
    line = std::ranges::find_if(
        lines, [](auto l) { return has(l, "ld: ") || has(l, "ld.lld: ") || has(l, "collect2"); });
  }
  if (line == lines.end()) line = lines.begin();
  if (line != lines.end() && (has(*line, "gpuexp::as_kernel") || has(*line, "parameters_of"))) {
    return "the name does not pick out exactly one function: its template arguments do not fit, or "
           "it is "
           "overloaded, perhaps by one of CUDA's own";
  }
  std::vector<std::string> kept;
  for (; line != lines.end() && kept.size() < most_lines; ++line) {
    if (trim(*line).empty() || is_report(*line) || has(*line, "detected in the compilation"))
      continue;
    kept.push_back(replace_all(std::string(*line), backend::wrapper_file, "<generated>"));
  }
  if (!kept.empty()) kept.back() += advice_on(kept.front());
  return kept.empty() ? "the compiler failed without a message" : join(kept, "\n");
}

bool exceeds_device(std::string_view log) {
  return has(log, "' uses too much ") || has(log, "File uses too much ") ||
         has(log, "Register allocation failed") || has(log, "Insufficient registers");
}

std::string needs_other_gpu(const Source& source, std::string_view complaint) {
  const std::string_view line = split(complaint, '\n').front();
  // Without a flag such as -arch=sm_90a, even the right GPU would not support it.
  const bool names_its_gpu = std::ranges::any_of(source.flags, [](const std::string& flag) {
    return (has(flag, "sm_") || has(flag, "compute_")) &&
           (flag.ends_with('a') || flag.ends_with('f'));
  });
  const bool is_lacking = (has(line, "requires .target") && line.ends_with("or higher")) ||
                          (has(line, "not supported on .target") && names_its_gpu);
  if (!is_lacking || !has(line, " : ")) return {};
  return "needs another GPU: " + std::string(line.substr(line.find(" : ") + 3));
}

void refuse_overridden_defines(const Source& source, std::string_view log) {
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

void refuse_missing(const plan::Call& call) {
  constexpr std::size_t most_listed = 20;
  const std::string file = call.source.file.filename();
  if (!fs::exists(call.source.file)) throw InputError(call.at, "there is no file " + file);
  if (call.kind != CallKind::kernel) {
    throw InputError(call.at, fmt::format("{} has no function '{}'", file, call.function));
  }
  const auto kernels = init::find_kernels(call.source.file, call.source.include_directories);
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &init::KernelDeclaration::name);
  const std::string plain = call.function.substr(0, call.function.find('<'));
  names = nearest_first(plain, names);
  names.resize(std::min(names.size(), most_listed));

  std::string message = fmt::format("{} has no kernel '{}'", file, plain);
  if (std::ranges::count(names, plain) == 0 &&
      std::ranges::none_of(kernels,
                           [&](const auto& k) { return k.name.ends_with("::" + plain); }) &&
      init::mentions(call.source.file, call.source.include_directories,
                     plain.substr(plain.rfind(':') + 1))) {
    message += fmt::format(
        " (if it is host code, write {{host: {0}}}, or {{cpu: {0}}} for a reference on the CPU)",
        call.function);
  }
  if (names.empty()) throw InputError(call.at, message + ", nor any other __global__ function");
  if (names.front() == plain) {
    message = fmt::format("'{0}' is a template; give its arguments, as in {0}<...>", plain);
    names.resize(1);
  } else {
    message += "; it has " + join(names, ", ");
  }
  throw InputError(
      call.at,
      message + "\n" +
          std::ranges::find(kernels, names.front(), &init::KernelDeclaration::name)->signature);
}

void refuse_kernel_as_host_code(const plan::Call& call) {
  if (!fs::exists(call.source.file)) return;
  const auto kernels = init::find_kernels(call.source.file, call.source.include_directories);
  const auto found = std::ranges::find(kernels, call.function.substr(0, call.function.find('<')),
                                       &init::KernelDeclaration::name);
  if (found == kernels.end()) return;
  throw InputError(call.at,
                   fmt::format("'{}' is a kernel, not host code; name it with `kernel`\n{}",
                               found->name, found->signature));
}

}  // namespace gpuexp::compile
