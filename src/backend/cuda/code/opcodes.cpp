#include "backend/cuda/code/opcodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

// Returns the multiplied matrices' type. The opcode also names the accumulator's, never narrower.
std::string_view operand_type(const Instruction& mma, std::string_view otherwise) {
  if (mma.has({"b1"})) return "int1";
  if (mma.has({"s4", "u4"})) return "int4";
  if (mma.has({"s8", "u8", "i8"})) return "int8";
  if (mma.has({"mxf4", "mxf4nvf4"})) return "fp4";
  if (mma.has({"e2m1"}) && !mma.has({"e4m3", "e5m2", "e2m3", "e3m2"})) return "fp4";
  if (mma.has({"e2m3", "e3m2"}) && !mma.has({"e4m3", "e5m2"})) return "fp6";
  if (mma.has({"e4m3", "e5m2", "f8f6f4", "mxf8f6f4"})) return "fp8";
  if (mma.has({"bf16", "tf32"})) return mma.modifier({"bf16", "tf32"});
  return mma.has({"f64"}) ? "fp64" : otherwise;
}

std::string tensor_kind(const Instruction& mma, std::string_view family, std::string_view type) {
  return fmt::format("tensor {} {}{}", family, mma.has({"sp"}) ? "sparse-" : "",
                     operand_type(mma, type));
}

// A letter for the type comes before "MMA", or before "GMMA" for a warpgroup.
std::string sass_tensor_kind(const Instruction& mma) {
  if (mma.is({"utchmma"})) return "tensor tcgen05 fp16/tf32";  // A register selects which.
  const bool is_tcgen05 = mma.opcode.starts_with("utc");
  const bool is_wgmma = mma.opcode.size() > 4 && mma.opcode.ends_with("gmma");
  const std::string_view family = is_tcgen05 ? "tcgen05" : is_wgmma ? "wgmma" : "mma";
  static const std::map<char, std::string_view> types{{'d', "fp64"}, {'h', "fp16"}, {'q', "fp8"},
                                                      {'o', "fp4"},  {'i', "int8"}, {'b', "int1"}};
  const auto type = types.find(mma.opcode[mma.opcode.size() - (is_wgmma ? 5 : 4)]);
  return tensor_kind(mma, family, type == types.end() ? "unknown" : type->second);
}

// A bulk copy names its destination's state space, and then its source's.
std::string ptx_copy(const Instruction& copy) {
  if (copy.has({"ca", "cg"})) return "async copy";
  if (!copy.has({"bulk"}) || copy.has({"prefetch", "commit_group", "wait_group"})) return "";
  if (copy.has({"reduce"})) return "bulk reduction";
  const auto is_load = [](const std::string& to, const std::string& from) {
    return to.starts_with("shared") && from == "global";
  };
  return std::ranges::adjacent_find(copy.modifiers, is_load) != copy.modifiers.end() ? "bulk load"
                                                                                     : "bulk store";
}

std::string sass_kind(const Instruction& op) {
  if (op.opcode.size() > 3 && op.opcode.ends_with("mma")) return sass_tensor_kind(op);
  if (op.is({"ublkcp"})) {  // .S.G copies from global to shared memory.
    return op.modifiers.size() > 1 && op.modifiers[1] == "g" ? "bulk load" : "bulk store";
  }
  if (op.is({"utmaldg"})) return "bulk load";
  if (op.is({"utmastg"})) return "bulk store";
  if (op.is({"utmaredg", "ublkred"})) return "bulk reduction";
  if (op.is({"ldgsts"})) return "async copy";
  if (op.is({"ldsm"})) return "matrix load";
  if (op.is({"stsm"})) return "matrix store";
  if (op.is({"ldtm"})) return "tmem load";
  if (op.is({"sttm"})) return "tmem store";
  if (op.is({"fhfma", "fhadd"})) return "arithmetic fp32";  // with 16-bit operands
  // ptxas also makes constants with "HFMA2 R0, -RZ, RZ, 1, 0", and widens with HADD2.F32.
  if (op.operands.size() < 2 || op.operands[1].starts_with("-RZ") || op.has({"f32"})) return "";
  if (op.is({"ffma", "fadd", "fmul", "ffma2", "fadd2", "fmul2", "ffma32i", "fadd32i", "fmul32i"}))
    return "arithmetic fp32";
  if (op.is({"dfma", "dadd", "dmul"})) return "arithmetic fp64";
  if (op.is({"hfma2", "hadd2", "hmul2"}))
    return op.has({"bf16_v2"}) ? "arithmetic bf16" : "arithmetic fp16";
  return op.is({"idp"}) ? "arithmetic int8" : "";
}

std::string ptx_kind(const Instruction& op) {
  if (op.is({"mma"}) || (op.is({"wmma"}) && op.has({"mma"}))) return tensor_kind(op, "mma", "fp16");
  if (op.is({"wgmma"}) && op.has({"mma_async"})) return tensor_kind(op, "wgmma", "fp16");
  if (op.is({"tcgen05"}) && op.has({"mma"})) return tensor_kind(op, "tcgen05", "fp16");
  if (op.is({"tcgen05"}) && op.has({"ld", "st"}))
    return op.has({"ld"}) ? "tmem load" : "tmem store";
  if (op.is({"cp"})) return ptx_copy(op);
  if (op.is({"ldmatrix"}) || (op.is({"wmma"}) && op.has({"load"}))) return "matrix load";
  if (op.is({"stmatrix"}) || (op.is({"wmma"}) && op.has({"store"}))) return "matrix store";
  if (op.is({"dp4a", "dp2a"})) return "arithmetic int8";
  if (!op.is({"fma", "mad", "add", "sub", "mul"})) return "";
  if (op.has({"f32", "f32x2"})) return "arithmetic fp32";
  if (op.has({"f64"})) return "arithmetic fp64";
  if (op.has({"f16", "f16x2"})) return "arithmetic fp16";
  return op.has({"bf16", "bf16x2"}) ? "arithmetic bf16" : "";
}

}  // namespace

Instruction::Instruction(const Statement& statement)
    : guard(statement.guard), operands(statement.operands()) {
  const std::string word = replace_all(to_lower(statement.word), ".kind::", ".");
  for (const std::string_view part : split(word, '.'))
    modifiers.emplace_back(part.substr(0, part.find_first_of(" \t\r\n/")));
  opcode = modifiers.front();
  modifiers.erase(modifiers.begin());
}

std::string_view Instruction::modifier(Spellings names) const {
  const auto* found =
      std::ranges::find_first_of(names, modifiers, [](auto name, std::string_view own) {
        return own == name || own.substr(0, own.find(':')) == name;
      });
  return found == names.end() ? "" : *found;
}

int Instruction::type_bytes() const {
  int bits = 0;
  int count = 1;
  for (std::string_view part : modifiers) {
    if (part.starts_with("bf")) part.remove_prefix(1);
    if (part.empty()) continue;
    const int number = parse_count(part.substr(1, part.find('x') - 1)).value_or(0);
    if (number == 0 || number > 128) continue;
    if (part[0] == 'v') count = number;
    if (part.find_first_of("busf") == 0) bits = part.ends_with("x2") ? 2 * number : number;
  }
  return bits / 8 * count;
}

std::string kind_of(const Instruction& op, bool is_ptx) {
  if (op.is({"tex", "texs", "tld", "tlds", "tld4", "tld4s", "txd"})) return "texture load";
  if (op.is({"suld"})) return "surface load";
  if (op.is({"sust"})) return "surface store";
  if (op.is({"sured", "suatom"})) return "surface atomic";
  return is_ptx ? ptx_kind(op) : sass_kind(op);
}

std::vector<Site::Kind> operations_of(const Instruction& op) {
  using enum Site::Kind;
  const bool is_arithmetic = op.is({"fma", "mad", "add", "sub", "mul", "div", "rcp", "sqrt",
                                    "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"});
  if (op.is({"div", "rcp", "sqrt"}) && op.has({"rn"}) && op.has({"f32"}))
    return {block, fp32, division};
  if (is_arithmetic && op.has({"f32", "f16", "f16x2", "bf16", "bf16x2"})) return {block, fp32};
  if (is_arithmetic && op.has({"f64"})) return {block, fp64};
  // A barrier with a count of threads is one side of a handshake, which the other side waits for.
  if (op.is({"bar", "barrier"}) && op.has({"sync"}) && !op.has({"warp"}) && op.operands.size() == 1)
    return {block, barrier};
  if (ptx_kind(op).starts_with("tensor")) return {block, tensor};
  return {block};
}

}  // namespace gpuexp::backend::cuda
