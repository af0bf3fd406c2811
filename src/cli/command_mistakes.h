// Says what to write in place of a command line that CLI11 refuses.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace gpuexp::cli {

// Throws InputError, with the likely command, if the first word is neither a command nor an option.
void check_command(CLI::App& app, const std::vector<std::string>& words);

[[noreturn]] void refuse_extra_word(const CLI::App& app);

// Each returns the end of CLI11's message: for missing files, and for options that conflict.
std::string example_of_files(const CLI::App& app);
std::string advice_on_exclusion(const CLI::App& app);

}  // namespace gpuexp::cli
