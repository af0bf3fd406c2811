// Reads `flags`. nvcc passes its options to a shell, so shell metacharacters are refused.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "config/load.h"
#include "config/reader.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

// These options change what nvcc writes or where, or load other options that cannot be checked.
constexpr std::string_view reserved_options =
    " o output-file odir output-directory c compile E preprocess ptx cubin fatbin cuda optix-ir "
    "ltoir dc device-c dw device-w dlink device-link link lib shared run run-args M MM MD MMD MF "
    "MT MP generate-dependencies generate-nonsystem-dependencies dependency-output "
    "generate-dependencies-with-compile generate-nonsystem-dependencies-with-compile "
    "dependency-target-name generate-dependency-targets keep keep-dir save-temps objtemp "
    "objdir-as-tempdir clean clean-targets dryrun time x optf options-file V version h help "
    "arch-ls list-gpu-arch code-ls list-gpu-code ";

constexpr std::array include_options{"--include-path", "--system-include", "-isystem", "-I"};
constexpr std::array define_options{"--define-macro", "-D"};

bool is_plain(char c) {
  return expr::is_identifier_character(c) || contains("-+=.,:/ ", c) ||
         static_cast<unsigned char>(c) >= 0x80;
}

void check_characters(const Text& flag) {
  const auto bad = std::ranges::find_if_not(flag.text, is_plain);
  if (bad == flag.text.end()) return;
  std::string_view option(flag.text.begin(), bad);
  if (const std::size_t start = option.rfind(" -"); start != option.npos)
    option.remove_prefix(start + 1);
  const char* advice = "write the option without it";
  if (*bad == '$') advice = "variables are not expanded, so write out the value";
  if (option.starts_with("-X") && (*bad == '"' || *bad == '\''))
    advice = "join the options with commas, as in `flags: [\"-Xcompiler=-O3,-Wall\"]`";
  if (*bad == '~' || option.starts_with("-I") || option.starts_with("-L"))
    advice = "write the path out, in full or from the experiment's folder";
  if (option.starts_with("-D") || option.starts_with("--define-macro"))
    advice = "write a macro as `defines: {NAME: VALUE}`";
  throw InputError(flag.at,
                   "the shell character '{}' is not allowed in `flags`, since nvcc runs them in a "
                   "shell; {}",
                   *bad, advice);
}

void check_not_reserved(const Text& flag) {
  if (!flag.text.starts_with('-')) return;
  const std::string option = flag.text.substr(0, flag.text.find('='));
  const std::string name = option.substr(option.starts_with("--") ? 2 : 1);
  if (!contains(reserved_options, ' ' + name + ' ')) return;
  const char* more = "";
  if (name == "o" || name == "x") more = "\nRemove the word after it too";
  if (name == "ptx" || name == "cubin" || name == "keep")
    more = "\nTo see the machine code, run `gpuexp explain FILE --listing`";
  throw InputError(flag.at,
                   "'{}' would change what nvcc writes or where, which gpuexp decides; remove it{}",
                   option, more);
}

// Splits the items of `flags` at spaces, except for the spaces in an include directory's name.
std::vector<Text> split_words(const Node& node) {
  std::vector<Text> words;
  for (const Node* item : items_of(&node)) {
    const Text flag = text_of(*item, "an nvcc option, as in --use_fast_math");
    check_characters(flag);
    bool in_directory = !words.empty() && contains(include_options, words.back().text);
    bool follows_word = false;
    for (const std::string_view word : split(flag.text, ' ')) {
      if (word.starts_with('-')) {
        in_directory = std::ranges::any_of(include_options,
                                           [&](const char* o) { return word.starts_with(o); });
      } else if (in_directory && follows_word) {
        words.back().text += fmt::format(" {}", word);
        continue;
      }
      if (!word.empty()) words.push_back({std::string(word), flag.at});
      follows_word = true;
    }
  }
  return words;
}

// If words[k] is one of `options`, returns its values and advances `k` to the last word consumed.
template <typename Options>
std::vector<Text> take_values(const Options& options, const std::vector<Text>& words,
                              std::size_t& k) {
  const Text& word = words[k];
  const auto option =
      std::ranges::find_if(options, [&](const char* o) { return word.text.starts_with(o); });
  if (option == options.end()) return {};
  std::string_view list = trim(std::string_view(word.text).substr(std::strlen(*option)));
  if (list.starts_with('=')) list.remove_prefix(1);
  if (list.empty() && k + 1 < words.size()) list = words[++k].text;
  if (list.empty()) {
    throw InputError(word.at, "'{}' needs a value after it, as in -IFOLDER or -DNAME=VALUE",
                     *option);
  }
  return collect(split(list, ','), [&](auto value) { return Text{std::string(value), word.at}; });
}

fs::path find_directory(const fs::path& directory, const Text& path) {
  std::error_code error;
  if (fs::is_directory(directory / path.text, error))
    return fs::canonical(directory / path.text, error);
  std::string advice = "Paths start from the experiment's folder, " + directory.string();
  if (directory == ".") advice = "Paths start from the current folder";
  if (path.text.starts_with('/'))
    advice = "Correct the path of this include folder, or remove its option";
  throw InputError(path.at, "there is no directory '{}'\n{}", path.text, advice);
}

// nvcc runs in a folder of its own, so a relative `-L` folder is given in full.
std::string from_folder(const fs::path& directory, const Text& word) {
  const std::string option = word.text.starts_with("-L") ? "-L" : "";
  const fs::path given = word.text.substr(option.size());
  std::error_code absent;
  if (given.empty() || given.is_absolute() || !fs::is_directory(directory / given, absent))
    return word.text;
  const std::string full = fs::canonical(directory / given, absent);
  if (!std::ranges::all_of(full, is_plain) || contains(full, ' ') || contains(full, ',')) {
    throw InputError(word.at,
                     "nvcc cannot take the folder '{}' for -L, since it splits that name or gives "
                     "it to a shell; rename it, or list the library's .a file under `source`",
                     full);
  }
  return option + full;
}

std::pair<std::string, std::string> read_define(const Text& define) {
  const std::size_t equals = define.text.find('=');
  const Node name{.at = define.at, .text = define.text.substr(0, equals)};
  return {identifier_of(name, "a macro"),
          equals == std::string::npos ? "1" : define.text.substr(equals + 1)};
}

const char* advice_for_word(std::string_view word) {
  if (word == "nvcc") return "Leave out `nvcc`, and list only its options";
  if (contains(word, '.'))
    return "List files to compile or link under `source`, as in [main.cu, util.cu]";
  if (contains(word, '='))
    return "For example: flags: [-gencode, \"arch=compute_90a,code=sm_90a\"]";
  return "For example: flags: [-O3, --use_fast_math, -lcublas]";
}

}  // namespace

Flags read_flags(const Node& node, const Reader& reader) {
  const std::vector<Text> words = split_words(node);
  Flags flags{.at = node.at};
  std::string previous_option;  // set if the last word is an option that may take a value
  for (std::size_t k = 0; k < words.size(); ++k) {
    const Text& word = words[k];
    const bool forces_cuda = word.text == "-x" && k + 1 < words.size() && words[k + 1].text == "cu";
    if (!forces_cuda && word.text != "-x=cu") check_not_reserved(word);
    if (!word.text.starts_with('-') && previous_option.empty() &&
        !reader.names.params.contains(word.text)) {
      throw InputError(
          word.at,
          "'{}' is not an option; options start with '-', and one with a comma needs quotes\n{}",
          word.text, advice_for_word(word.text));
    }
    const bool is_forwarded =
        previous_option.starts_with("-X") || previous_option.ends_with("-options");
    const auto includes =
        is_forwarded ? std::vector<Text>() : take_values(include_options, words, k);
    const auto defines = is_forwarded || !includes.empty() ? std::vector<Text>()
                                                           : take_values(define_options, words, k);
    for (const Text& path : includes)
      flags.include_directories.push_back(find_directory(reader.directory, path));
    for (const Text& define : defines) flags.defines.push_back(read_define(define));
    const std::string previous = std::exchange(previous_option, "");
    if (!includes.empty() || !defines.empty()) continue;
    const bool is_folder = previous == "-L" || (!is_forwarded && word.text.starts_with("-L"));
    flags.others.push_back(is_folder ? from_folder(reader.directory, word) : word.text);
    if (!is_forwarded && word.text.starts_with('-') && !contains(word.text, '='))
      previous_option = word.text;
  }
  return flags;
}

Flags read_flags(const std::vector<std::string>& words, const fs::path& directory,
                 const Position& at) {
  Node list{.kind = Node::Kind::list, .at = at};
  for (const std::string& word : words) {
    if (word.empty()) continue;
    list.items.push_back(
        std::make_shared<Node>(Node{.kind = Node::Kind::scalar, .at = at, .text = word}));
  }
  return read_flags(list, Reader{directory});
}

}  // namespace gpuexp::config
