// Runs everything that reads PTX: statements, accesses, instrumenting, cures, the listing and its
// counts. The editors of preprocessed C++ get the same text.
#include "backend/cuda/code/ptx.h"

#include "backend/cuda/code/accesses.h"
#include "backend/cuda/code/cures.h"
#include "backend/cuda/code/instructions.h"
#include "backend/cuda/code/instrument.h"
#include "backend/cuda/code/listing.h"
#include "support/device_code.h"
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

  for (int cure = 0; cure <= static_cast<int>(Cure::in_float); ++cure) {
    const PtxPass pass{{{static_cast<Cure>(cure), cure % 2 == 0 ? "" : "k.cu", 1}}};
    cure_ptx(bytes, find_file, pass);
    cure_source(bytes, find_file, pass);
  }
  without_device_bodies(bytes);
  require(without_host_code(std::string(bytes)).size() == bytes.size());

  for (const auto& [name, lines] : read_ptx(bytes).kernels) {
    const auto counts = count_instructions(lines, "PTX");
    require(!has_no_effect(lines) || !counts.contains("loops"));
  }
}
