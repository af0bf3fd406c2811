// Helps to write the YAML of both guessed and recorded experiments.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gpuexp::init {

// A user's sources and compiler options, as the command line gave them.
struct Program {
  std::vector<std::filesystem::path> files;  // No file here includes another.
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::pair<std::string, std::string>> defines;
  std::vector<std::string> flags;
  auto operator<=>(const Program&) const = default;
};

// Gives out names that differ from each other, and from the words of YAML and of expressions.
class Names {
 public:
  std::string take(std::string wanted);

 private:
  std::set<std::string> taken_;
};

using Lines = std::vector<std::string>;

// Returns the text in double quotes, unless YAML is sure to read it as it is.
std::string yaml_text(const std::string& text);

std::string commented(const std::string& line, const std::string& comment);

// `source_key` returns the "source: ..." of one file. `source_lines` adds `flags` and `defines`.
std::string source_key(const Program& program, const std::filesystem::path& file);
Lines source_lines(const Program& program, const std::filesystem::path& file);

// Returns the text of a file with the named experiments. A single experiment needs no name,
// and several have the sources and options that they share under `defaults`.
std::string file_of(std::vector<std::pair<std::string, Lines>> experiments);

}  // namespace gpuexp::init
