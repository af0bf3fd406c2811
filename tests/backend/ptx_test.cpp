#include "backend/cuda/code/ptx.h"

#include <gtest/gtest.h>

#include <random>

#include "backend/cuda/code/accesses.h"
#include "backend/cuda/code/instrument.h"
#include "runtime/gpuexp/inspection.h"

namespace gpuexp::backend::cuda {
namespace {

using Kind = Site::Kind;

std::vector<MemoryAccess> accesses_in(std::string_view text) {
  return accesses_of(read_statements(text).at(0));
}

std::string module_with(const std::string& body) {
  return ".version 8.4\n.target sm_90\n.address_size 64\n"
         ".func (.param .b32 r) gpuexp_probe_access_0(.param .b32 a) { ld.global.u32 %r1, [%rd1]; "
         "}\n"
         ".func gpuexp_probe_lanes_0(.param .b32 a) { ret; }\n"
         ".global .align 4 .b8 table[8] = {1, 2};\n"
         ".global .align 1 .b8 $str[2] = {65, 0};\n"
         ".const .align 8 .u64 tables[1] = {generic(table)};\n"
         ".const .align 4 .b8 weights[8] = {1, 2};\n"
         ".visible .entry k(.param .u64 p)\n{\n" +
         body + "\n}\n.file 1 \"k.cu\"\n.file 2 \"toolkit.h\"\n";
}

Sites sites_in(const std::string& body, std::string* text = nullptr) {
  const auto find = [](std::string_view name) {
    return NamedFile{std::string(name), name == "k.cu"};
  };
  Sites sites;
  const std::string instrumented = instrument(module_with(body), find, sites);
  if (text != nullptr) *text = instrumented;
  return sites;
}

TEST(Ptx, AnAccessHasItsAddressAndSize) {
  const MemoryAccess load =
      accesses_in("@!p ld.global.nc.L2::128B.v4.f32 {a, b, c, d}, [ %rd1 + -16 ];")[0];
  EXPECT_EQ(std::tuple(load.kind, load.base, load.offset, load.bytes, load.flags),
            std::tuple(Kind::load, "%rd1", -16, 16, 0U));
  const MemoryAccess add = accesses_in("red.add.noftz.bf16x2 [x+0x10], %r1;")[0];
  EXPECT_EQ(std::tuple(add.kind, add.offset, add.bytes, add.flags),
            std::tuple(Kind::atomic, 16, 4,
                       inspection::generic | inspection::writes | inspection::atomic));
  const auto copy =
      accesses_in("cp.async.cg.shared.global.L2::cache_hint [a], [b], 16, n, policy;");
  ASSERT_EQ(copy.size(), 2);
  EXPECT_EQ(std::tuple(copy[0].kind, copy[1].kind, copy[1].limit),
            std::tuple(Kind::store, Kind::load, "n"));
  const MemoryAccess spaced = accesses_in("st.shared .v2 .f32 [a], {b, c};").at(0);
  EXPECT_EQ(std::pair(spaced.bytes, spaced.flags),
            std::pair(8, inspection::in_shared | inspection::writes));
  EXPECT_EQ(accesses_in("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {a, b}, [c];")[0].lanes, 16);
}

TEST(Ptx, WhatCannotBeFollowedIsUnseenAndNotPassedOver) {
  for (const char* text : {"tex.1d.v4.f32.s32 {a, b, c, d}, [t, {i}];",
                           "cp.async.bulk.tensor.2d.shared::cluster.global [a], [m, {x, y}], [b];",
                           "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {a}, b, c, 1;",
                           "wmma.load.a.sync.aligned.row.m16n16k16.global.f16 {a}, [p], s;",
                           "an.instruction.of.tomorrow [p];"}) {
    EXPECT_EQ(accesses_in(text).at(0).kind, Kind::unseen) << text;
  }
  for (const char* text : {"ld.param.u64 a, [p];", "st.local.f32 [a], b;", "add.s32 a, b, c;",
                           "mbarrier.init.shared.b64 [a], 1;", "cp.async.wait_all;"}) {
    EXPECT_TRUE(accesses_in(text).empty()) << text;
  }
}

TEST(Ptx, ALibrarysInlinedCodeCountsForTheUsersLine) {
  const Sites sites = sites_in(
      ".loc 1 20 3\n.loc 1 7 5, function_name $L0, inlined_at 1 20 3\n"
      ".loc 2 99 1, function_name $L1, inlined_at 1 7 5\n"
      ".loc 2 50 1, function_name $L2, inlined_at 2 99 1\natom.global.add.u32 a, [b], c;");
  ASSERT_EQ(sites.all.size(), 2);  // and none in the probes
  EXPECT_EQ(std::tuple(sites.files[sites.all[1].file], sites.all[1].line), std::tuple("k.cu", 7));
}

TEST(Ptx, CodeWithMemoryOfItsOwnIsKnown) {
  EXPECT_FALSE(sites_in("ld.global.u32 a, [b];").has_own_memory);
  EXPECT_FALSE(sites_in("ld.const.u32 a, [weights];").has_own_memory);
  EXPECT_TRUE(sites_in("mov.u64 a, table;").has_own_memory);
  EXPECT_TRUE(sites_in("mov.u64 a, $str;").has_own_memory);
  EXPECT_TRUE(sites_in("ld.const.u64 a, [tables];").has_own_memory);
  EXPECT_TRUE(sites_in("mov.u32 a, %envreg1;").has_own_memory);
}

TEST(Ptx, OnlyBytesThatMayNotHaveBeenAskedForMayLieOutsideABuffer) {
  for (const auto& [body, spare_bytes] : std::vector<std::pair<std::string, int>>{
           {"ld.global.v4.f32 {a, b, c, d}, [p]; add.f32 e, a, d;", 0},
           {"ld.global.v4.f32 {a, b, c, d}, [p]; add.f32 e, a, c;", 4},
           {"L: { add.f32 e, a, b; } ld.global.v4.f32 {a, b, c, d}, [p]; bra L;", 8},
           {"ld.global.v2.f32 {a, b}, [p]; } .entry other() { mov.f32 e, b;", 4},
           {"ld.global.u32 a, [p];", 0},
           {"ld.shared.v2.f32 {a, b}, [p];", 0},
           {"ld.relaxed.gpu.b32 a, [p];", 3},
           {"atom.global.cas.b32 a, [p], b, c;", 3},
           {"red.global.add.v4.f32 [p], {a, b, c, d};", 0}}) {
    std::string text;
    sites_in(body, &text);
    const std::string sign = "[gpuexp_3], ";
    EXPECT_EQ(std::stoi(text.substr(text.find(sign) + sign.size())) >> 8, spare_bytes) << body;
  }
}

TEST(Ptx, ACopyThatIsSwitchedOffReadsNothing) {
  std::string text;
  sites_in(
      ".reg .pred p; cp.async.ca.shared.global [a], [b], 4, p; cp.async.ca.shared.global [a], [b], "
      "8, !p;",
      &text);
  EXPECT_NE(text.find("selp.u32 %gpuexp_n, 0, 4, p;"), std::string::npos);
  EXPECT_NE(text.find("selp.u32 %gpuexp_n, 8, 0, p;"), std::string::npos);
}

TEST(Ptx, WhereLanesMeetABlockStartsAndABarrierHasThemMeetFirst) {
  for (const auto& [instruction, before] : std::vector<std::pair<std::string, std::string>>{
           {"shfl.sync.bfly.b32 a|p, b, 1, 31, -1;", "trap; }\n"},
           {"bar.warp.sync 15;", "trap; }\n"},
           {"barrier.sync 0;", "trap; }\n bar.warp.sync -1; "},
           {"@!p barrier.cta.red.popc.u32 a, 1, 64, q;", "trap; }\n@!p bar.warp.sync -1; "},
           {"barrier.cluster.wait;", "trap; }\n bar.warp.sync -1; "},
           {"barrier.cta.sync.aligned 0;", "(gpuexp_0); }\n"},
           {"add.s32 a, b, c;", "(gpuexp_0); }\n"}}) {
    std::string text;
    sites_in(instruction, &text);
    EXPECT_NE(text.find(before + instruction), std::string::npos) << text;
  }
}

TEST(Ptx, OnlyWholeRunsOfSharedMemoryMayMerge) {
  std::vector<MemoryAccess> loads;
  for (const char* text :
       {"ld.shared.f32 a, [r];", "ld.shared.f32 a, [r+4];", "ld.shared.f32 a, [r+8];"})
    loads.push_back(accesses_in(text)[0]);
  mark_mergeable(std::vector{loads.data(), &loads[1], &loads[2]});
  EXPECT_EQ(loads[1].flags, inspection::in_shared | inspection::in_run_of_8 | 4 << 8);
  EXPECT_EQ(loads[2].flags, inspection::in_shared);
}

// However statements are spaced, commented and scoped, each is read, kept in its order, and has its
// site.
TEST(Ptx, RandomCodeKeepsItsStatementsAndGetsItsSites) {
  const std::vector<std::pair<std::string, int>> pieces{
      {"ld.global.v2.f32 {%f1, %f2}, [%rd1+8];", 1},
      {"@!%p1 st.shared::cta.u8 [%r1], %rs1;", 1},
      {"@%p1 st.shared /* */ .v2\n.f32 [%rd1], {%f1, %f2};", 1},
      {"cp.async.ca.shared.global [%r1], [%rd1], 4;", 2},
      {"fma.rn.f32 %f1,\n %f2, /* [x]; */ %f3, %f4;", 0},
      {"@%p1 bra $L1;", 0},
      {"call.uni (r),\n f,\n (a, b);", 0}};
  const std::vector<std::string> between{" ",
                                         "\n\t",
                                         "// st.global.f32 [a], b;\n",
                                         "/* } */",
                                         "{}",
                                         "$L1:",
                                         ".pragma \"a;b\";",
                                         "",
                                         "\n.loc 1 2 3\n"};
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string body;
    std::vector<std::string> written;
    int accesses = 0;
    for (unsigned k = random() % 20; k > 0; --k) {
      const auto& [text, count] = pieces[random() % pieces.size()];
      body += between[random() % between.size()] + written.emplace_back(text);
      accesses += count;
    }
    std::vector<std::string> read;
    for (const Statement& statement : read_statements(body)) {
      if (statement.kind == Statement::Kind::instruction) read.emplace_back(statement.text);
    }
    ASSERT_EQ(read, written) << seed;

    std::string text;
    const Sites sites = sites_in(body, &text);
    int instructions = 0;
    for (const Site& site : sites.all) {
      instructions += site.kind == Kind::block ? site.instructions : 0;
      accesses -= site.kind < Kind::block ? 1 : 0;
    }
    ASSERT_EQ(std::pair(accesses, instructions), std::pair(0, int(written.size()))) << seed;
    std::size_t at = text.find(".entry");
    for (const std::string& each : written) {
      at = text.find(each, at);
      ASSERT_NE(at, std::string::npos) << seed;
      at += each.size();
    }
  }
}

}  // namespace
}  // namespace gpuexp::backend::cuda
