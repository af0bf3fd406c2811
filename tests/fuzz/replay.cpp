// Runs a fuzz target on each file in a folder, without libFuzzer.
#include <cstdio>

#include "support/files.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size);

int main(int count, char** arguments) {
  int replayed = 0;
  for (const auto& file : gpuexp::fs::directory_iterator(count > 1 ? arguments[1] : "")) {
    std::fprintf(stderr, "%s\n", file.path().c_str());
    const std::string bytes = gpuexp::read_file(file);
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++replayed;
  }
  return replayed > 0 ? 0 : 1;
}
