#include "task/recording.h"

#include <fmt/core.h>
#include <unistd.h>

#include "core_types/fields.h"
#include "support/files.h"

namespace gpuexp::codec {
GPUEXP_MEMBERS(recording::Request, kernels, variables)
GPUEXP_MEMBERS(recording::Memory, address, size_bytes, before, after, holds_addresses)
GPUEXP_MEMBERS(recording::Launched, symbol, launch, arguments, buffers, variables, gap, failed,
               unrepeatable)
}  // namespace gpuexp::codec

namespace gpuexp::recording {
namespace {

// A program may be several processes.
std::string next_name(std::string_view extension) {
  static int saved = 0;
  return fmt::format("{:010}-{:06}{}", getpid(), saved++, extension);
}

}  // namespace

void save(const fs::path& folder, const Request& request) {
  write_file(folder / "request", codec::pack(request));
}

void save(const fs::path& folder, const Launched& launched) {
  write_file(folder / next_name(".launch"), codec::pack(launched));
}

void save(const fs::path& folder, const Counts& counts) {
  write_file(folder / next_name(".counts"), codec::pack(counts));
}

Request read_request(const fs::path& folder) {
  return codec::unpack<Request>(read_file(folder / "request"));
}

Recording read(const fs::path& folder) {
  Recording all{folder};
  for (const fs::path& file : files_in(folder, ".launch"))
    all.launches.push_back(codec::unpack<Launched>(read_file(file)));
  for (const fs::path& file : files_in(folder, ".counts")) {
    for (const auto& [symbol, count] : codec::unpack<Counts>(read_file(file)))
      all.counts[symbol] += count;
  }
  return all;
}

}  // namespace gpuexp::recording
