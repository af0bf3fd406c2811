#include "measure/arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "support/hash.h"

namespace gpuexp::measure {
namespace {

void fill_from(backend::Device& device, const expr::View& to, const expr::Program& program,
               std::span<const expr::View> buffers) {
  const std::span code(program.code);
  const auto code_bytes = static_cast<std::int64_t>(code.size_bytes());
  const auto table_bytes = static_cast<std::int64_t>(buffers.size_bytes());
  const backend::Memory memory = device.allocate(code_bytes + table_bytes);
  device.transfer(memory.get(), code.data(), code_bytes);
  if (!buffers.empty()) device.transfer(memory.get() + code_bytes, buffers.data(), table_bytes);
  const expr::StackMachine machine{
      .code = reinterpret_cast<const expr::Instruction*>(memory.get()),
      .size = static_cast<int>(code.size()),
      .seed = program.seed,
      .buffers = reinterpret_cast<const expr::View*>(memory.get() + code_bytes)};

  const backend::Tally faults = device.tally(backend::Fill{to, machine, 0, to.size});
  if (faults.count == 0) return;
  const backend::Tally first =
      device.tally(backend::Fill{to, machine, faults.first, faults.first + 1});
  const auto fault = static_cast<expr::Fault>(first.max);
  throw BadElement(program.at,
                   fmt::format("'{}' {}, at i = {} (filling {}){}", program.text, describe(fault),
                               faults.first, name_of(to.type), advice_for(fault, program)));
}

// A file is read in pieces, so that neither host memory nor the device's spare memory grows with
// the buffer.
void fill_from(backend::Device& device, const expr::View& to, const DataFile& data,
               std::span<const expr::View> /*buffers*/) {
  const ElementType type = data.layout.type.value_or(to.type);
  const std::span shape(data.layout.shape.data(),
                        data.layout.fortran_order ? data.layout.shape.size() : 0);
  const auto shape_bytes = static_cast<std::int64_t>(shape.size_bytes());
  const std::int64_t most = std::min<std::int64_t>(to.size, (4 << 20) / size_of(type));
  std::vector<char> bytes(most * size_of(type));
  const backend::Memory staging = device.allocate(shape_bytes + std::ssize(bytes));
  if (!shape.empty()) device.transfer(staging.get(), shape.data(), shape_bytes);

  std::ifstream file(data.path, std::ios::binary);
  file.seekg(data.layout.offset_bytes);
  std::string incompatibility;
  for (std::int64_t first = 0; first < to.size && incompatibility.empty(); first += most) {
    const expr::View piece{staging.get() + shape_bytes, type, std::min(most, to.size - first)};
    file.read(bytes.data(), piece.size_bytes());
    for (auto at = bytes.begin(); data.layout.is_big_endian && at != bytes.end();
         at += size_of(type))
      std::reverse(at, at + size_of(type));
    if (type == to.type && shape.empty()) {
      device.transfer(bytes_of(to).data + first * size_of(type), bytes.data(), piece.size_bytes());
      continue;
    }
    device.transfer(piece.data, bytes.data(), piece.size_bytes());
    const backend::Tally misfits = device.tally(
        backend::Import{to, piece, first, reinterpret_cast<const std::int64_t*>(staging.get()),
                        static_cast<int>(shape.size())});
    if (misfits.count == 0) continue;
    incompatibility = fmt::format(
        "element {} of '{}' is {}, which does not fit {}; use `type: {}`, or change the data",
        first + misfits.first, data.path.filename().string(),
        read_element(device, piece, misfits.first).as_real(), name_of(to.type), name_of(type));
  }
  const bool changed = !data.hash.empty() && stamp_of(data.path) != data.stamp &&
                       hash_of_file(data.path) != data.hash;
  if (changed || !file)
    throw InputError(data.at,
                     "this file has changed during the run; once nothing writes to it, run again "
                     "(--resume keeps no point that was measured on its old data)");
  if (!incompatibility.empty()) throw InputError(data.at, incompatibility);
}

}  // namespace

void fill(backend::Device& device, const expr::View& to, const Contents& contents,
          std::span<const expr::View> buffers) {
  std::visit([&](const auto& from) { fill_from(device, to, from, buffers); }, contents);
}

expr::Number read_element(backend::Device& device, const expr::View& view, std::int64_t i) {
  std::uint64_t bits = 0;
  device.transfer(&bits, bytes_of(view).data + i * size_of(view.type), size_of(view.type));
  return expr::load({&bits, view.type, 1}, 0);
}

Array copy_of(backend::Device& device, const expr::View& view) {
  Array copy(device, view);
  device.enqueue(backend::Copy{bytes_of(copy.view), bytes_of(view)});
  return copy;
}

}  // namespace gpuexp::measure
