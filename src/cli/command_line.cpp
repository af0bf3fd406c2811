#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/bundled.h"
#include "cli/command_mistakes.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/revision.h"
#include "config/keywords.h"
#include "config/load.h"
#include "core_types/counters.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

// Parses a decimal integer, because CLI11 would read 010 as octal.
std::optional<int> whole_number(std::string_view text, int min) {
  constexpr int max = 1'000'000;
  const std::optional<int> number = parse_count(text);
  return number >= min && number <= max ? number : std::nullopt;
}

// Adds an option with one argument, which `read` stores or refuses.
template <class Read>
CLI::Option* add_parsed_option(CLI::App& command, const std::string& name, const std::string& word,
                               const std::string& help, const Read& read) {
  return command.add_option_function<std::string>(name, read, help)->type_name(word);
}

void add_count(CLI::App& command, const std::string& name, std::optional<int>& count, int min,
               const char* meaning, const std::string& help) {
  add_parsed_option(command, name, "N", help, [=, &count](const std::string& text) {
    count = whole_number(text, min);
    if (!count)
      throw InputError(fmt::format("{} {}: expected a whole number from {} to 1000000, which is {}",
                                   name, text, min, meaning));
  });
}

results::Shard read_shard(const std::string& text) {
  const auto parts = split(text, '/');
  const auto index = whole_number(parts.front(), 0);
  const auto count = whole_number(parts.back(), 1);
  if (parts.size() != 2 || !index || !count || *index >= *count) {
    throw InputError(fmt::format(
        "--shard {}: expected I/N with I from 0 to N - 1; four shards are 0/4, 1/4, 2/4 and 3/4",
        text));
  }
  return {static_cast<std::size_t>(*index), static_cast<std::size_t>(*count)};
}

void add_margin(CLI::App& command, std::optional<double>& margin) {
  add_parsed_option(command, "--margin", "M", "Differences below this are `same`: 2% or 0.02",
                    [&margin](const std::string& text) {
                      char* end = nullptr;
                      const double number = std::strtod(text.c_str(), &end);
                      margin = trim(end) == "%" ? number / 100 : number;
                      if (end == text.c_str() || (!trim(end).empty() && trim(end) != "%") ||
                          !(margin >= 0 && margin < 1))
                        throw InputError(
                            fmt::format("--margin {}: expected a percentage under 100 with its % "
                                        "sign, like 2%, or a fraction, like 0.02",
                                        text));
                    });
}

std::vector<std::string> read_metrics(const std::string& text) {
  std::vector<std::string> metrics;
  const auto add = [&](std::string_view name) {
    if (!name.empty() && std::ranges::count(metrics, name) == 0) metrics.emplace_back(name);
  };
  for (const std::string_view name : split(text, ',')) {
    if (trim(name) != "default") {
      add(trim(name));
    } else {
      std::ranges::for_each(metric::defaults, add);
    }
  }
  return metrics;
}

void add_selection(CLI::App& command, Selection& selection) {
  command.add_option("FILE", selection.files, "Experiment files, or the names of bundled ones")
      ->required()
      ->type_name("");
  command.add_option("--set", selection.options.set, "Replace a parameter; repeatable")
      ->type_name("NAME=VALUE[,VALUE...]")
      ->allow_extra_args(false);
  command
      .add_option("--only", selection.options.only,
                  "Keep EXPERIMENT, VARIANT or EXPERIMENT/VARIANT; repeatable")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command
      .add_option("--device", selection.device,
                  "GPU 0, or the CPU if there is none (auto); or as named")
      ->type_name("auto|cpu|all|N[,N...]");
  command
      .add_option_function<std::vector<std::string>>(
          "--flags",
          [&selection](const std::vector<std::string>& words) {
            selection.options.flags = config::read_flags(words);
          },
          "More nvcc options for every variant, as in --flags=--use_fast_math")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  add_parsed_option(
      command, "--against", "REV", "Add each variant as it was at a git revision",
      [&selection](const std::string& name) { selection.options.against = git_revision(name); });
}

void add_format(CLI::App& command, const Format& format, Outputs& outputs) {
  add_parsed_option(command, format.option, "FILE", format.help, [&](const std::string& file) {
    if (!file.empty()) outputs.files[format.option] = file;
  });
}

void add_outputs(CLI::App& command, Outputs& outputs) {
  for (const Format& format : formats()) add_format(command, format, outputs);
  command.add_option("--csv-style", outputs.csv_style, "semicolon has decimal commas")
      ->transform(CLI::IsMember({"comma", "semicolon"}, CLI::ignore_case))
      ->type_name("");
  command.add_option("--plots", outputs.plots, "Also write each plot as an SVG file")
      ->type_name("DIR");
  command.add_flag(
      "--strict", outputs.strict,
      "Exit 1 unless every claim is confirmed, or nothing is slower than at --against");
}

void refuse_metrics_as_files(const CLI::Option& counters, const std::vector<std::string>& files) {
  std::vector<std::string> metrics;
  for (const std::string& file : files) {
    if (counters.count() > 0 && !fs::exists(file) &&
        (file.starts_with("default") || contains(file, "__")))
      metrics.push_back(file);
  }
  if (!metrics.empty())
    throw InputError("--counters takes its metrics after '=': write --counters=" +
                     replace_all(join(metrics, ","), ",,", ","));
}

void add_run(CLI::App& app, RunOptions& options, ExitCode& code) {
  CLI::App& command = *app.add_subcommand("run", "Check, time and compare the variants");
  add_selection(command, options.selection);
  add_parsed_option(
      command, "--repetitions", "N|auto", "Timed runs of each variant",
      [&options](const std::string& text) {
        const std::optional<int> count = whole_number(text, 1);
        if (!count && to_lower(text) != "auto")
          throw InputError(fmt::format(
              "--repetitions {}: expected a whole number from 1 to 1000000, or auto", text));
        options.selection.options.repetitions.emplace(count);
      });
  add_count(command, "--warmup", options.selection.options.warmup, 0, "the count of untimed runs",
            "Untimed runs of each variant");
  add_margin(command, options.selection.options.margin);
  add_parsed_option(command, "--cache", "cold|warm|loop", "Replace the file's `cache`",
                    [&options](const std::string& word) {
                      options.selection.options.cache =
                          static_cast<Cache>(config::caches.index_of({word}));
                    });
  add_outputs(command, options.outputs);
  auto* out = command.add_option("--out", options.out, "The results file, or its folder (output/)")
                  ->type_name("FILE");
  command
      .add_flag("--resume", options.resume,
                "Measure only what --out lacks, or what failed or changed")
      ->needs(out);
  add_parsed_option(command, "--shard", "I/N", "Measure the I-th of N parts of the plan, from 0",
                    [&options](const std::string& text) { options.shard = read_shard(text); });
  auto* counters = command.add_flag("--counters{default}")
                       ->description("Read hardware counters; --counters=METRIC,... names them");
  command.add_flag("--energy", options.selection.options.energy,
                   "Also measure the energy of one run, in a sustained loop");
  command.add_flag("--what-if", options.what_if,
                   "Also time each variant with one cost taken away, or one remedy applied");
  std::optional<int>& delays = options.selection.options.delays;
  command.add_flag_callback(
      "--inspect", [&delays] { delays = delays.value_or(1); },
      "Also run each variant instrumented: costs by line, races and stray accesses");
  add_count(command, "--delays", delays, 1, "the first random seed",
            "Inspect, with random delays from seed N on");
  auto* watches =
      command.add_flag("--watch")->description("Run again whenever an input file changes");
  auto* once = command.add_flag("--once")->description(
      "Run one variant once in this process, for ncu or compute-sanitizer");
  for (const char* other : {"--plots", "--out", "--shard", "--counters", "--energy", "--inspect",
                            "--delays", "--what-if", "--strict", "--watch"}) {
    once->excludes(command.get_option(other));
  }
  for (const Format& format : formats()) once->excludes(command.get_option(format.option));
  command.callback([&options, &code, counters, once, watches] {
    refuse_metrics_as_files(*counters, options.selection.files);
    options.metrics = read_metrics(join(counters->results(), ","));
    code = once->count() > 0      ? run_once(options.selection)
           : watches->count() > 0 ? watch(options)
                                  : run(options);
  });
}

void add_explain(CLI::App& app, ExplainOptions& options, ExitCode& code) {
  CLI::App& command = *app.add_subcommand("explain", "Show what the compiler made of each variant");
  add_selection(command, options.selection);
  command.add_option("--arch", options.arch, "Compile for this architecture, like sm_90")
      ->type_name("ARCH");
  auto* listing =
      command.add_flag("--listing", options.listing, "Print each variant's machine code");
  command.add_flag("--diff", options.diff, "Print how it differs from the baseline's")
      ->excludes(listing);
  command.callback([&] { code = explain(options); });
}

CLI::App& add_init(CLI::App& app, InitOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "init", "Print experiments for a program's kernels, or for a PyTorch problem");
  command
      .add_option("FILE", options.files, "The program's sources, or a problem and its solutions")
      ->required()
      ->type_name("");
  auto* run = command.add_flag("--run", options.builds,
                               "Build it, and record one run; its arguments follow --");
  command.add_option("--program", options.program, "Record this build of it")
      ->type_name("PATH")
      ->excludes(run);
  command.add_option("-I", options.include_directories, "A folder of headers")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_option("-D", options.defines, "A macro")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--flags", options.flags, "Other options for nvcc, as in --flags=--use_fast_math")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  command.add_option("--data", options.data, "Where recorded buffers are saved (FILE-data)")
      ->type_name("DIR");
  add_parsed_option(
      command, "--timeout", "SECONDS", "Stop the program after so long (60)",
      [&options](const std::string& text) {
        char* end = nullptr;
        options.timeout_s = std::strtod(text.c_str(), &end);
        if (*end != '\0' || !(options.timeout_s > 0))
          throw InputError(fmt::format(
              "--timeout {}: expected seconds above 0, without a unit, like 300", text));
      });
  return command;
}

}  // namespace

ExitCode dispatch(int argc, char** argv) {
  CLI::App app("Checks, times and compares CUDA kernels, as a YAML file describes.", "gpuexp");
  app.set_version_flag("--version", "gpuexp " GPUEXP_VERSION);
  app.require_subcommand(0, 1);
  ExitCode code = success;

  // The path is omitted, since users share results files.
  RunOptions running{.command_line = {"gpuexp"}};
  running.command_line.insert(running.command_line.end(), argv + 1, argv + argc);
  add_run(app, running, code);

  Selection planning;
  CLI::App& plan =
      *app.add_subcommand("plan", "Print every point's launches and memory; run nothing");
  add_selection(plan, planning);
  plan.callback([&] { code = print_plan(planning); });

  ExplainOptions explaining;
  add_explain(app, explaining, code);

  std::vector<std::string> files;
  Outputs outputs;
  CLI::App& report = *app.add_subcommand("report", "Print saved results, merging shards");
  report.add_option("RESULTS", files, "Results files")->required()->type_name("");
  add_outputs(report, outputs);
  add_margin(report, outputs.margin);
  report.callback([&] { code = report_saved(files, outputs); });

  std::string file;
  std::string new_file;
  CLI::App& compare = *app.add_subcommand("compare", "Compare two saved runs, row by row");
  compare.add_option("OLD", file, "A results file")->required()->type_name("");
  compare.add_option("NEW", new_file, "Another")->required()->type_name("");
  compare.add_flag("--strict", outputs.strict,
                   "Exit 1 if anything is missing, or may be slower than the margin allows");
  add_format(compare,
             *std::ranges::find(formats(), std::string_view("--markdown"), &Format::option),
             outputs);
  add_margin(compare, outputs.margin);
  compare.callback([&] { code = compare_saved(file, new_file, outputs); });

  // What follows `--` is for the program that `init` runs.
  InitOptions init;
  if (argc > 1 && std::string_view(argv[1]) == "init") {
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    const auto records = [](std::string_view word) {
      return word == "--run" || word.starts_with("--program");
    };
    if (dashes != argv + argc && std::any_of(argv, dashes, records)) {
      init.arguments.assign(dashes + 1, argv + argc);
      argc = static_cast<int>(dashes - argv);
    }
  }
  add_init(app, init).callback([&] { code = print_starter(init); });

  app.add_subcommand("list", "List the bundled experiments")->callback([&] {
    code = list_bundled();
  });
  std::string tested = "0";
  CLI::App& devices = *app.add_subcommand("devices", "List the GPUs and the toolkit");
  auto* test =
      devices.add_flag("--test")->description("Check the timer and the cold cache on a GPU");
  devices.add_option("--device", tested, "The GPU to test (0)")->type_name("N")->needs(test);
  devices.callback([&] { code = test->count() > 0 ? test_device(tested) : list_devices(); });

  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  check_command(app, words);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ExtrasError&) {
    refuse_extra_word(app);
  } catch (const CLI::RequiresError& error) {
    throw InputError(
        std::string(error.what()) +
        (devices.parsed()
             ? "; write: gpuexp devices --test --device N"
             : ", with the results file of the run to go on with, as in --out output/NAME.jsonl"));
  } catch (const CLI::ExcludesError& error) {
    throw InputError(std::string(error.what()) + advice_on_exclusion(app));
  } catch (const CLI::RequiredError& error) {
    throw InputError(std::string(error.what()) + example_of_files(app));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : bad_input;
  }
  if (app.get_subcommands().empty()) throw InputError(app.help());
  return code;
}

}  // namespace gpuexp::cli
