// Reads PTX and instruments it. Statements must keep their order, and sites their numbers.
#include <cstdlib>

#include "backend/cuda/code/instrument.h"
#include "backend/cuda/code/ptx.h"
#include "target.h"

using namespace gpuexp;
using namespace gpuexp::backend::cuda;

void read_input(std::string_view bytes) {
  const char* end = bytes.data();
  for (const Statement& statement : read_statements(bytes)) {
    if (statement.text.empty() || statement.text.data() < end) std::abort();
    end = statement.text.data() + statement.text.size();
    statement.operands();
  }
  Sites sites;
  instrument(
      bytes, [](std::string_view name) { return NamedFile{std::string(name), name.size() < 8}; },
      sites);
  for (const Site& site : sites.all) {
    if (site.number >= sites.numbers || site.file >= sites.files.size()) std::abort();
  }
}
