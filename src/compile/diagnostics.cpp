#include "compile/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backend/toolchain.h"
#include "init/declarations.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

bool is_resource_report(std::string_view line) {
  return contains(line, "ptxas info") || contains(line, "nvlink info") ||
         contains(line, "bytes stack frame");
}

// Suggests how to supply an include folder or a macro that the project's own build would have set,
// or how to name a function.
std::string advice_on(std::string_view error) {
  if (error.ends_with("No such file or directory") && contains(error, "fatal error"))
    return "\n  (name its folder with `flags: [-IFOLDER]`, or `gpuexp init -I FOLDER`)";
  for (const char* symptom : {"expected primary-expression", "between pointer and integer",
                              "type name is not allowed", "operand types are incompatible"}) {
    if (error.starts_with("<generated>") && contains(error, symptom))
      return "\n  (if the function is not a template, leave out the <...> after its name)";
  }
  const auto words = split(error, split(error, '"').size() == 3 ? '"' : '\'');
  const bool is_macro = error.ends_with("is undefined") || contains(error, "was not declared");
  const std::string_view name = words.size() > 2 ? words[1] : "";
  if (!is_macro || name.empty() || has_lower_case(name)) return {};
  return fmt::format(
      "\n  (if a header declares it, include that; if it is a macro of your build, add `defines: "
      "{{{0}: VALUE}}`, or use `gpuexp init -D {0}=VALUE`)",
      name);
}

// Reads the position from "FILE:LINE: warning: ..." or "FILE:LINE:COLUMN: note: ...".
Position position_of(std::string_view line) {
  std::string_view file = line.substr(0, std::min(line.find(": warning"), line.find(": note")));
  int number = 0;
  while (true) {
    const std::size_t colon = file.find_last_not_of("0123456789");
    if (colon == file.npos || colon + 1 == file.size() || file[colon] != ':') break;
    number = parse_count(file.substr(colon + 1)).value_or(0);
    file = file.substr(0, colon);
  }
  if (!fs::path(file).is_absolute() || !fs::is_regular_file(file)) return {};
  return {std::make_shared<Document>(Document{std::string(file), read_file(file)}), number, 1};
}

}  // namespace

std::string compiler_complaint(std::string_view log) {
  constexpr std::size_t max_lines = 12;
  constexpr const char* make_room =
      "make room in TMPDIR (or /tmp), and in the compile cache (by default ~/.cache/gpuexp)";
  constexpr const char* other_gcc =
      "name a g++ that nvcc supports in NVCC_CCBIN, as in `export NVCC_CCBIN=g++-12`";
  for (const auto& [symptom, advice] : {std::pair{"No space left on device", make_room},
                                        {"Disk quota exceeded", make_room},
                                        {"File size limit exceeded", "raise `ulimit -f`"},
                                        {"Failed to preprocess host compiler", other_gcc},
                                        {"unsupported GNU version", other_gcc}}) {
    if (contains(log, symptom))
      throw MachineError(fmt::format("the compiler cannot work; {}\n{}", advice, trim(log)));
  }
  const auto lines = split(log, '\n');
  auto line = std::ranges::find_if(lines, [](auto l) {
    return (contains(l, "error") || contains(l, " fatal ")) && !is_resource_report(l);
  });
  if (line != lines.end() && line->starts_with("collect2")) {  // The linker's reason comes earlier.
    line = std::ranges::find_if(lines, [](auto l) {
      return contains(l, "ld: ") || contains(l, "ld.lld: ") || contains(l, "collect2");
    });
  }
  if (line == lines.end()) line = lines.begin();
  if (line != lines.end() &&
      (contains(*line, "gpuexp::as_kernel") || contains(*line, "parameters_of"))) {
    return "the name does not pick out exactly one function: its template arguments do not fit, or "
           "it is overloaded, perhaps by one of CUDA's own; give the template arguments that it "
           "declares, in order, or rename the overload in the source";
  }
  std::vector<std::string> kept;
  for (; line != lines.end() && kept.size() < max_lines; ++line) {
    if (trim(*line).empty() || is_resource_report(*line) ||
        contains(*line, "detected in the compilation"))
      continue;
    kept.push_back(replace_all(std::string(*line), backend::wrapper_file, "<generated>"));
  }
  if (!kept.empty()) kept.back() += advice_on(kept.front());
  return kept.empty()
             ? "the compiler failed without a message; compile the source by hand to see why"
             : join(kept, "\n");
}

bool exceeds_device(std::string_view log) {
  return contains(log, "' uses too much ") || contains(log, "File uses too much ") ||
         contains(log, "Register allocation failed") || contains(log, "Insufficient registers");
}

std::string needs_other_gpu(const Source& source, std::string_view complaint) {
  const std::string_view line = split(complaint, '\n').front();
  // Without a flag such as -arch=sm_90a, the instruction would be refused even on the right GPU.
  const bool names_its_gpu = std::ranges::any_of(source.flags, [](const std::string& flag) {
    return (contains(flag, "sm_") || contains(flag, "compute_")) &&
           (flag.ends_with('a') || flag.ends_with('f'));
  });
  const bool is_lacking = (contains(line, "requires .target") && line.ends_with("or higher")) ||
                          (contains(line, "not supported on .target") && names_its_gpu);
  if (!is_lacking || !contains(line, " : ")) return {};
  return "needs another GPU: " + std::string(line.substr(line.find(" : ") + 3));
}

void refuse_overridden_defines(const Source& source, std::string_view log) {
  const auto lines = split(log, '\n');
  for (const auto& [name, value] : source.defines) {
    const std::array warnings{'"' + name + "\" redefined", "'" + name + "' redefined",
                              "'" + name + "' macro redefined"};
    auto line = std::ranges::find_first_of(
        lines, warnings, [](auto text, auto& part) { return contains(text, part); });
    // Either the warning or its note is in the user's file, and the other is in the wrapper.
    for (; line != lines.end(); ++line) {
      if (const Position at = position_of(*line); at.document) {
        throw InputError(at,
                         "this overrides `defines: {{{0}: {1}}}`, so every value would give the "
                         "same code; put it inside #ifndef {0} ... #endif",
                         name, value);
      }
    }
  }
}

std::string written_with(const plan::Call& call, std::string_view setting) {
  const char* key = call.kind == CallKind::kernel ? "kernel"
                    : call.kind == CallKind::host ? "host"
                                                  : "cpu";
  return fmt::format("{{{}: \"{}\", {}}}", key, call.function, setting);
}

void refuse_missing(const plan::Call& call) {
  constexpr std::size_t max_listed = 20;
  const std::string file = call.source.file.filename();
  if (!fs::exists(call.source.file))
    throw InputError(
        call.at,
        "there is no file {}; check `source`, whose paths start from the YAML file's folder", file);
  const char* only_first =
      call.source.linked.empty() ? "" : ", and only the first file in `source` is searched";
  if (call.kind != CallKind::kernel)
    throw InputError(call.at,
                     "{} has no function '{}'{}; if it is in another file, write {}, or else check "
                     "the name and its namespace",
                     file, call.function, only_first, written_with(call, "source: FILE"));
  const auto kernels = init::find_kernels(call.source.file, call.source.include_directories);
  const std::string plain = call.function.substr(0, call.function.find('<'));
  auto names = nearest_first(plain, collect(kernels, &init::KernelDeclaration::name));
  names.resize(std::min(names.size(), max_listed));

  std::string message = fmt::format("{} has no kernel '{}'", file, plain);
  if (!contains(names, plain) &&
      std::ranges::none_of(kernels,
                           [&](const auto& k) { return k.name.ends_with("::" + plain); }) &&
      init::mentions(call.source.file, call.source.include_directories,
                     plain.substr(plain.rfind(':') + 1))) {
    message += fmt::format(
        " (if it is host code, write {{host: {0}}}, or {{cpu: {0}}} for a reference on the CPU)",
        call.function);
  }
  if (names.empty())
    throw InputError(call.at,
                     message + ", nor any other __global__ function; name the kernel's file " +
                         (call.source.linked.empty() ? "in `source`" : "first in `source`"));
  if (names.front() == plain) {
    message = fmt::format(
        "'{0}' is a template; give its arguments, as in \"{0}<...>\", in quotes if it has a comma",
        plain);
    names.resize(1);
  } else {
    message += "; it has " + join(names, ", ");
    if (!call.source.linked.empty())
      message +=
          "; for one in a later file of `source`, write " + written_with(call, "source: FILE");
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
  throw InputError(call.at, "'{}' is a kernel, not host code; write {{kernel: \"{}\"}}\n{}",
                   found->name, call.function, found->signature);
}

}  // namespace gpuexp::compile
