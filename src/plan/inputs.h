#pragma once

#include <filesystem>
#include <vector>

#include "plan/point.h"

namespace gpuexp::plan {

// The files that a point takes inputs or answers from.
inline std::vector<std::filesystem::path> data_files(const Point& point) {
  std::vector<std::filesystem::path> files;
  const auto add = [&](const std::optional<Contents>& contents) {
    if (contents && std::holds_alternative<DataFile>(*contents)) {
      files.push_back(std::get<DataFile>(*contents).path);
    }
  };
  for (const Buffer& buffer : point.buffers) add(buffer.init);
  for (const Symbol& symbol : point.symbols) add(symbol.init);
  for (const Variant& variant : point.variants) {
    for (const Rule& rule : variant.rules) add(rule.answer);
  }
  return files;
}

}  // namespace gpuexp::plan
