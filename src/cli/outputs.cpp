#include "cli/outputs.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "report/formats.h"
#include "report/html/plots.h"
#include "results/file.h"
#include "results/outcome.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal();
}

// `run --csv a.yaml b.yaml`, where the user mistook --csv for a switch, must not overwrite a.yaml.
bool looks_like_input(const fs::path& file) {
  constexpr std::array endings{".yaml", ".yml", ".cu", ".cuh", ".h", ".npy", ".bin"};
  return std::ranges::count(endings, to_lower(file.extension().string())) > 0;
}

std::string csv(const results::Results& results, const Outputs& outputs) {
  return report::csv(results, outputs.csv_style == "comma" ? report::CsvStyle::comma
                                                           : report::CsvStyle::semicolon);
}

// A gate's summary is read without the log, so it says why the gate failed.
std::string markdown(const results::Results& results, const Outputs& outputs) {
  report::Markdown out;
  report::print_results(out, results);
  if (outputs.strict) report::print_failures(out, results::failures(results, true, outputs.scope));
  return std::move(out).text();
}

std::string html(const results::Results& results, const Outputs& /*outputs*/) {
  return report::html(results);
}

std::string json(const results::Results& results, const Outputs& outputs) {
  return report::json(results, results::failures(results, outputs.strict, outputs.scope));
}

bool is_json_report(std::string_view text) { return text.starts_with("{\"rows\":["); }

bool is_csv_report(std::string_view text) {
  return text.starts_with("experiment,variant,") || text.starts_with("experiment;variant;");
}

bool is_markdown_report(std::string_view text) {
  const bool has_heading =
      text.starts_with("**") && text.substr(0, text.find('\n')).ends_with("**");
  return (has_heading || text.starts_with("**old:** ")) && text.find("\n| ---") != text.npos;
}

bool is_html_report(std::string_view text) {
  return text.starts_with("<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\n");
}

constexpr std::array all_formats{
    Format{"--csv", "Also write CSV; - puts it on stdout in place of the table", true, csv, ".csv",
           is_csv_report},
    Format{"--json", "Also write one line of JSON, for programs; - is stdout", true, json, "",
           is_json_report},
    Format{"--markdown", "Also write the tables as Markdown; - is stdout", true, markdown, ".md",
           is_markdown_report},
    Format{"--html", "Also write a page with plots", false, html, ".html", is_html_report}};

const Format& format_of(std::string_view option) {
  return *std::ranges::find(all_formats, option, &Format::option);
}

bool holds_something_else(const fs::path& file, const Format& format) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent) || fs::is_empty(file, absent)) return false;
  return !format.is_such_a_report(read_file(file, 1 << 16));
}

void write_report(const std::string& option, const std::string& file, const std::string& text,
                  const Outputs& outputs) {
  if (file == "-") return print(text);
  const bool appends = option == "--json" && outputs.follows_a_run && fs::is_regular_file(file);
  write_file(file, appends ? read_file(file) + text : text);
}

void write_files(const results::Results& results, const Outputs& outputs) {
  for (const auto& [option, file] : outputs.files) {
    if (file != "-") write_report(option, file, format_of(option).write(results, outputs), outputs);
  }
  if (outputs.plots.empty()) return;
  for (const auto& [name, svg] : report::plots(results))
    write_file(fs::path(outputs.plots) / name, svg);
}

}  // namespace

// The header's first key identifies a results file of any format, even a damaged file.
bool is_results_file(const fs::path& file) {
  std::error_code absent;
  return fs::is_regular_file(file, absent) && read_file(file, 64).starts_with("{\"format\"");
}

std::span<const Format> formats() { return all_formats; }

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "the output"); }

void tell(std::string_view lines) { std::cerr << printable(lines) + '\n'; }

report::Screen screen_of_stdout() {
  constexpr std::size_t min_width = 60;  // a table's keys and one more column still fit
  report::Screen screen;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return screen;
  screen.colour = environment("NO_COLOR").empty();
  if (size.ws_col > 0) screen.width = std::clamp<std::size_t>(size.ws_col, min_width, screen.width);
  return screen;
}

ExitCode exit_code_for(const std::vector<std::string>& reasons) {
  for (const std::string& reason : reasons) tell("gpuexp: " + reason);
  return reasons.empty() ? success : failed;
}

results::Results read_results(const std::vector<fs::path>& files, const Outputs& outputs) {
  std::vector<std::string> warnings;
  results::Results results = results::read(files, warnings);
  for (results::Point& point : results.points) point.margin = outputs.margin.value_or(point.margin);
  for (const std::string& warning : warnings) tell("gpuexp: warning: " + warning);
  return results;
}

void refuse_overwriting(const Outputs& outputs, const std::vector<fs::path>& inputs) {
  for (const auto& [option, file] : outputs.files) {
    const std::string& output = file;
    if (output == "-" && !format_of(option).takes_stdout) {
      throw InputError(
          fmt::format("{0} needs a file's name; it does not take -, so write {0} report{1}", option,
                      format_of(option).ending));
    }
    for (const auto& [other, its_file] : outputs.files) {
      if (option < other && is_same_file(output, its_file))
        throw InputError(
            fmt::format("{} and {} name the same file; give each its own", option, other));
    }
    if (output == "-") continue;
    const auto is_output = [&](const fs::path& input) { return is_same_file(input, output); };
    if (is_results_file(output) || looks_like_input(output) ||
        std::ranges::any_of(inputs, is_output)) {
      throw InputError(
          fmt::format("{0} is an input or a results file, which {1} would overwrite; follow {1} "
                      "with a new name for the report, as in {1} report{2}",
                      output, option, option == "--json" ? ".json" : format_of(option).ending));
    }
    if (holds_something_else(output, format_of(option))) {
      throw InputError(
          fmt::format("{} exists and is not a report that {} wrote; give the report another name, "
                      "or delete that file if you do not need it",
                      output, option));
    }
  }
}

void refuse_report_name(const std::string& results_file) {
  for (const Format& format : all_formats) {
    if (format.ending.empty() || !to_lower(results_file).ends_with(format.ending)) continue;
    throw InputError(
        fmt::format("--out names the results file, which is JSON Lines; for a report, write {} {}",
                    format.option, shell_word(results_file)));
  }
}

void present_refusal(const InputError& error, const Outputs& outputs) {
  tell(error.what());
  if (const auto json = outputs.files.find("--json"); json != outputs.files.end())
    write_report(json->first, json->second, report::json_of_refusal(error.what()), outputs);
}

// The files are written first, since a closed pipe ends the program. The table is still printed if
// writing fails.
void present(const results::Results& results, const Outputs& outputs) {
  std::exception_ptr write_error;
  try {
    write_files(results, outputs);
  } catch (const MachineError&) {
    write_error = std::current_exception();
  }
  for (const auto& [option, file] : outputs.files) {
    if (file == "-") print(format_of(option).write(results, outputs));
  }
  if (!outputs.replace_the_table()) {
    report::Terminal out(screen_of_stdout());
    report::print_results(out, results);
    print(std::move(out).text());
  }
  if (write_error) std::rethrow_exception(write_error);
}

}  // namespace gpuexp::cli
