// Writes a run's results in each output format.
#pragma once

#include <string>

#include "report/text/printer.h"
#include "results/comparison.h"

namespace gpuexp::report {

// Prints each experiment's table, winners, notes and claims.
void print_results(Printer& out, const results::Results& results);
void print_comparison(Printer& out, const results::Comparison& comparison);
// Prints the reasons for exit code 1, a paragraph each.
void print_failures(Printer& out, const std::vector<std::string>& failures);

// The CSV follows RFC 4180, with one row per variant and point. docs/outputs.md lists the columns.
enum class CsvStyle { comma, semicolon };  // `semicolon` has decimal commas
std::string csv(const results::Results& results, CsvStyle style);

// Returns one line of JSON, as docs/json.md describes. `failures` are the reasons for exit code 1.
std::string json(const results::Results& results, const std::vector<std::string>& failures);
// Returns the line for a run that bad input kept from starting.
std::string json_of_refusal(const std::string& message);

// Returns one page that needs no other file, no network and no script.
std::string html(const results::Results& results);

}  // namespace gpuexp::report
