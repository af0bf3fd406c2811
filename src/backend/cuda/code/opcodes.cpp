#include "backend/cuda/code/opcodes.h"

#include <fmt/core.h>

namespace gpuexp::backend::cuda {
namespace {

// Of the matrices that are multiplied. The accumulator's type is named too, and is never narrower.
std::string_view operand_type(const Instruction& mma, std::string_view otherwise) {
  if (mma.has({"b1"})) return "int1";
  if (mma.has({"s4", "u4"})) return "int4";
  if (mma.has({"s8", "u8", "i8"})) return "int8";
  if (mma.has({"mxf4", "mxf4nvf4"})) return "fp4";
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
  if (mma.is({"utchmma"})) return "tensor tcgen05 fp16/tf32";  // a register says which
  const bool is_tcgen05 = mma.opcode.starts_with("utc");
  const bool is_wgmma = mma.opcode.ends_with("gmma");
  const std::string_view family = is_tcgen05 ? "tcgen05" : is_wgmma ? "wgmma" : "mma";
  switch (mma.opcode[mma.opcode.size() - (is_wgmma ? 5 : 4)]) {
    case 'd':
      return tensor_kind(mma, family, "fp64");
    case 'h':
      return tensor_kind(mma, family, "fp16");
    case 'q':
      return tensor_kind(mma, family, "fp8");
    case 'o':
      return tensor_kind(mma, family, "fp4");
    case 'i':
      return tensor_kind(mma, family, "int8");
    case 'b':
      return tensor_kind(mma, family, "int1");
    default:
      return tensor_kind(mma, family, "unknown");
  }
}

std::string sass_arithmetic(const Instruction& it) {
  // ptxas also makes constants with "HFMA2 R0, -RZ, RZ, 1, 0", and widens with HADD2.F32.
  if (it.operands.size() < 2 || it.operands[1].starts_with("-rz") || it.has({"f32"})) return "";
  if (it.is({"ffma", "fadd", "fmul", "ffma2", "fadd2", "fmul2", "ffma32i", "fadd32i", "fmul32i"})) {
    return "arithmetic fp32";
  }
  if (it.is({"dfma", "dadd", "dmul"})) return "arithmetic fp64";
  if (it.is({"hfma2", "hadd2", "hmul2"})) {
    return it.has({"bf16_v2"}) ? "arithmetic bf16" : "arithmetic fp16";
  }
  return it.is({"idp"}) ? "arithmetic int8" : "";
}

std::string ptx_arithmetic(const Instruction& it) {
  if (it.is({"dp4a", "dp2a"})) return "arithmetic int8";
  if (!it.is({"fma", "mad", "add", "sub", "mul"})) return "";
  if (it.has({"f32", "f32x2"})) return "arithmetic fp32";
  if (it.has({"f64"})) return "arithmetic fp64";
  if (it.has({"f16", "f16x2"})) return "arithmetic fp16";
  return it.has({"bf16", "bf16x2"}) ? "arithmetic bf16" : "";
}

// A copy names where it goes, and then where it comes from.
std::string ptx_copy(const Instruction& copy) {
  if (copy.has({"ca", "cg"})) return "async copy";
  if (!copy.has({"bulk"}) || copy.has({"prefetch", "commit_group", "wait_group"})) return "";
  if (copy.has({"reduce"})) return "bulk reduction";
  const auto global = std::ranges::find(copy.modifiers, "global");
  const bool from_global =
      global != copy.modifiers.end() && (global[-1] == "shared" || global[-1] == "cluster");
  return from_global ? "bulk load" : "bulk store";
}

}  // namespace

std::string sass_kind(const Instruction& it) {
  if (it.opcode.size() > 3 && it.opcode.ends_with("mma")) return sass_tensor_kind(it);
  if (it.is({"ublkcp"})) {  // .S.G is to shared from global
    return it.modifiers.size() > 1 && it.modifiers[1] == "g" ? "bulk load" : "bulk store";
  }
  if (it.is({"utmaldg"})) return "bulk load";
  if (it.is({"utmastg"})) return "bulk store";
  if (it.is({"utmaredg", "ublkred"})) return "bulk reduction";
  if (it.is({"ldgsts"})) return "async copy";
  if (it.is({"ldsm"})) return "matrix load";
  if (it.is({"stsm"})) return "matrix store";
  if (it.is({"tex", "texs", "tld", "tlds", "tld4", "tld4s", "txd"})) return "texture load";
  if (it.is({"suld"})) return "surface load";
  if (it.is({"sust"})) return "surface store";
  if (it.is({"sured", "suatom"})) return "surface atomic";
  return sass_arithmetic(it);
}

std::string ptx_kind(const Instruction& it) {
  if (it.is({"mma"}) || (it.is({"wmma"}) && it.has({"mma"}))) return tensor_kind(it, "mma", "fp16");
  if (it.is({"wgmma"}) && it.has({"mma_async"})) return tensor_kind(it, "wgmma", "fp16");
  if (it.is({"tcgen05"}) && it.has({"mma"})) return tensor_kind(it, "tcgen05", "fp16");
  if (it.is({"cp"})) return ptx_copy(it);
  if (it.is({"ldmatrix"}) || (it.is({"wmma"}) && it.has({"load"}))) return "matrix load";
  if (it.is({"stmatrix"}) || (it.is({"wmma"}) && it.has({"store"}))) return "matrix store";
  if (it.is({"tex", "tld4"})) return "texture load";
  if (it.is({"suld"})) return "surface load";
  if (it.is({"sust"})) return "surface store";
  if (it.is({"sured"})) return "surface atomic";
  return ptx_arithmetic(it);
}

}  // namespace gpuexp::backend::cuda
