// Reads a results file, and judges and reports whatever it accepts.
#include "report/formats.h"
#include "results/file.h"
#include "results/findings.h"
#include "target.h"

using namespace gpuexp;

void read_input(std::string_view bytes) {
  const results::Results results = results::parse(bytes, "r.jsonl");
  results::findings_of(results);
  report::Terminal terminal;
  report::print_results(terminal, results);
  report::Markdown markdown;
  report::print_results(markdown, results);
  report::csv(results, report::CsvStyle::comma);
  report::json(results, {});
}
