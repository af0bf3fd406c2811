// Reads a results file, and judges and reports whatever it accepts.
#include "report/csv.h"
#include "report/text/table.h"
#include "results/file.h"
#include "results/findings.h"
#include "target.h"

using namespace gpuexp;

void read_input(std::string_view bytes) {
  const results::Results results = results::parse(bytes, "r.jsonl");
  results::findings_of(results);
  report::table(results, false);
  report::csv(results, report::CsvStyle::comma);
}
