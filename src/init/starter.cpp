#include "init/starter.h"

#include <fmt/core.h>

#include "init/guess.h"
#include "support/error.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

using Kernels = std::vector<KernelDeclaration>;

// Groups the kernels whose parameters have the same types, in the order of the file.
std::vector<Kernels> group_by_signature(const SourceFile& file) {
  std::vector<Kernels> groups;
  std::map<std::string, std::size_t> group_of_key;
  for (const auto& kernel : file.kernels) {
    std::string key;
    for (const auto& parameter : kernel.parameters) {
      const TypeClues type = clues_in(parameter.type, file);
      key += fmt::format("{} {} {};", type.element, type.lanes, type.pointers);
    }
    const auto [group, is_new] = group_of_key.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(kernel);
  }
  return groups;
}

void add_map(Lines& lines, const std::string& key, const std::vector<Setting>& settings) {
  if (!settings.empty()) lines.push_back(key + ':');
  for (const auto& [name, value, comment] : settings)
    lines.push_back(commented(fmt::format("  {}: {}", name, value), comment));
}

void add_variants(Lines& lines, const std::vector<GuessedVariant>& variants) {
  lines.push_back(commented("variants:", variants.size() > 1
                                             ? "each must give the output that the first gives"
                                             : "add a rival, to check and compare the two"));
  for (const GuessedVariant& variant : variants) {
    lines.push_back("  # " + variant.signature);
    if (variant.launch == variants.front().launch) {
      lines.push_back(fmt::format("  {}: {}", variant.name, variant.kernel));
    } else {
      lines.insert(lines.end(), {"  " + variant.name + ':', "    kernel: " + variant.kernel,
                                 commented("    launch: " + variant.launch, "guess")});
    }
  }
}

Lines experiment_lines(const Guess& guess, const Program& program, const fs::path& source) {
  Lines lines = source_lines(program, source);
  add_map(lines, "params", guess.params);
  lines.push_back(commented("smoke: {" + join(guess.smoke, ", ") + '}', "sizes without a GPU"));
  if (!guess.check_at.empty()) {
    lines.push_back(
        commented("check_at: [{" + join(guess.check_at, ", ") + "}]",
                  guess.check_at.size() > 1
                      ? "awkward sizes, if the kernels take them; unequal ones catch more"
                      : "an awkward size; drop it if the kernels need round ones"));
  }
  add_map(lines, "buffers", guess.buffers);
  add_map(lines, "symbols", guess.symbols);
  lines.push_back(commented("launch: " + guess.variants.front().launch, "guess"));
  for (const std::string& gap : guess.gaps) lines.push_back("# To do: " + gap);
  lines.push_back("args: [" + join(guess.args, ", ") + ']');
  add_variants(lines, guess.variants);
  return lines;
}

}  // namespace

std::string starter_experiment(const Program& program) {
  std::vector<std::pair<std::string, Lines>> experiments;
  bool has_main = false;
  for (SourceFile& file : read_sources(program)) {
    has_main |= has_sequence(file.tokens, {"main"});
    for (const auto& kernel : file.kernels) {  // `main` may define a `T` of its own.
      for (const auto& parameter : kernel.template_parameters) file.aliases.erase(parameter.name);
    }
    for (const Kernels& group : group_by_signature(file)) {
      const Guess guess = guess_experiment(group, file);
      experiments.emplace_back(guess.variants.front().name,
                               experiment_lines(guess, program, file.path));
    }
  }
  if (experiments.empty()) {
    throw InputError(fmt::format(
        "{} defines no __global__ function; give the file that has the kernel's body (for a kernel "
        "that a macro makes, write the experiment by hand)",
        program.files.front().string()));
  }
  return std::string(
             has_main ? "# To do: this program has a `main`, so on a GPU add --run, which records "
                        "its launches in place of guesses.\n"
                      : "") +
         "# A starting point, made from the kernels' signatures. Look over each guess, then see "
         "the\n# launches with `gpuexp plan FILE` and measure with `gpuexp run FILE`.\n"
         "# Host code in the file can take part too: a launcher or library call as the variant\n"
         "# `NAME: {host: FUNCTION}`, and the right answer as `reference: {cpu: FUNCTION}`.\n" +
         file_of(experiments);
}

}  // namespace gpuexp::init
