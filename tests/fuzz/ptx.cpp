// Runs everything that reads PTX: statements, accesses, instrumenting, the listing and its counts.
#include "backend/cuda/code/ptx.h"

#include "backend/cuda/code/accesses.h"
#include "backend/cuda/code/instructions.h"
#include "backend/cuda/code/instrument.h"
#include "backend/cuda/code/listing.h"
#include "target.h"

using namespace gpuexp;
using namespace gpuexp::backend::cuda;

void read_input(std::string_view bytes) {
  const char* end = bytes.data();
  for (const Statement& statement : read_statements(bytes)) {
    require(!statement.text.empty() && statement.text.data() >= end);
    end = statement.text.data() + statement.text.size();
    for (const MemoryAccess& access : accesses_of(statement))
      require(access.kind == Site::Kind::unseen || (access.bytes > 0 && !access.base.empty()));
  }

  Sites sites;
  const auto find_file = [](std::string_view name) {
    return NamedFile{std::string(name), name.size() < 8};
  };
  instrument(bytes, find_file, sites);
  for (const Site& site : sites.all)
    require(site.number < sites.numbers && site.file < sites.files.size());

  for (const auto& [name, lines] : read_ptx(bytes).kernels) {
    const auto counts = count_instructions(lines, "PTX");
    require(!has_no_effect(lines) || !counts.contains("loops"));
  }
}
