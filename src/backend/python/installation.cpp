#include "backend/python/installation.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/hash.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::backend::python {
namespace {

fs::path script(const char* name) { return data_directory() / "runtime/python" / name; }

// Throws MachineError.
nlohmann::json ask_script(const std::vector<std::string>& command) {
  const std::string& interpreter = command.front();
  const Finished done = run_command({command});
  const std::string last_line(split(trim(done.output), '\n').back());
  auto answer = nlohmann::json::parse(last_line, nullptr, /*allow_exceptions=*/false);
  if (done.ok && answer.is_object()) return answer;
  throw MachineError(done.ok || last_line.empty()
                         ? interpreter +
                               " does not work as Python: it ran no script that it was given"
                         : last_line);
}

Installation find_installation() {
  const std::string named = environment("GPUEXP_PYTHON");
  try {
    const nlohmann::json found =
        ask_script({named.empty() ? "python3" : named, script("describe.py"), "versions"});
    return {found.at("executable"), found.at("version"), found.at("cuda")};
  } catch (const MachineError& error) {
    return {.problem = error.what()};
  }
}

// Asking imports PyTorch, which takes seconds, so the answer is kept.
nlohmann::json find_extension_options() {
  const Installation& python = installation();
  const fs::path kept =
      cache_directory() /
      (hash_of(python.executable + python.version + environment("PYTHONPATH")) + ".torch");
  if (const auto body = read_sealed(kept)) return nlohmann::json::parse(*body);
  nlohmann::json options = ask_script({python.executable, script("describe.py"), "extensions"});
  write_sealed(kept, options.dump());
  return options;
}

}  // namespace

const Installation& installation() {
  static const Installation only = find_installation();
  return only;
}

std::string why_unusable(const DeviceTraits& device) {
  const Installation& python = installation();
  std::string problem = python.problem;
  if (problem.empty() && device.runs_host_code && python.cuda.empty())
    problem = fmt::format("the torch of {} is built without CUDA", python.executable);
  if (problem.empty()) return {};
  return fmt::format(
      "needs PyTorch, but {}; set the environment variable GPUEXP_PYTHON to a Python that has it, "
      "such as VENV/bin/python",
      problem);
}

std::vector<std::string> worker_command() {
  const fs::path library = library_directory() / "worker.so";
  return {installation().executable, "-u", script("worker.py"), library, program_directory()};
}

std::string experiment_for_problem(const std::vector<std::string>& files,
                                   const std::string& folder) {
  if (const std::string why = why_unusable({}); !why.empty())
    throw MachineError(fmt::format("reading {} {}", files.front(), why));
  std::vector<std::string> command{installation().executable, "-B", script("problems/start.py"),
                                   folder};
  command.insert(command.end(), files.begin(), files.end());
  const nlohmann::json answer = ask_script(command);
  if (answer.contains("refusal")) throw InputError(answer["refusal"].get<std::string>());
  return answer.at("experiment");
}

Source as_extension(Source source) {
  static const nlohmann::json options = find_extension_options();
  for (const auto& folder : options.at("includes"))
    source.torch_headers.emplace_back(folder.get<std::string>());
  auto flags = options.at("flags").get<std::vector<std::string>>();
  std::erase_if(flags, [&](const std::string& flag) {  // the source's own value of an option wins
    const std::string option = flag.substr(0, flag.find('=')) + '=';
    return std::ranges::any_of(source.flags, [&](auto& own) { return own.starts_with(option); });
  });
  source.flags.insert(source.flags.begin(), flags.begin(), flags.end());  // so that -U undoes one
  return source;
}

}  // namespace gpuexp::backend::python
