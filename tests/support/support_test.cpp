#include <gtest/gtest.h>

#include "core_types/element_type.h"
#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp {
namespace {

TEST(ShellWord, QuotesOnlyWhatAShellWouldChange) {
  EXPECT_EQ(shell_word("out/r-1.jsonl"), "out/r-1.jsonl");
  EXPECT_EQ(shell_word("my run's $x"), R"('my run'\''s $x')");
  EXPECT_EQ(shell_word(""), "''");
}

TEST(InputError, PointsAtTheColumnEvenAfterAccents) {
  const auto file = std::make_shared<Document>(Document{"e.yaml", "a: 1\r\né: x\r\n"});
  EXPECT_STREQ(InputError({file, 2, 5}, "bad\nmore").what(),
               "e.yaml:2:5: bad\n  é: x\n     ^\nmore");
}

TEST(Suggest, NamesTheNearestOrListsAll) {
  EXPECT_EQ(suggest("repetition", {"warmup", "repetitions"}), "; did you mean 'repetitions'?");
  EXPECT_EQ(suggest("zzz", {"a", "b"}), "; expected one of: a, b");
}

TEST(Hash, IsTheStartOfSha256) { EXPECT_EQ(hash_of("abc"), "ba7816bf8f01cfea414140de5dae2223"); }

TEST(WriteFile, KeepsALinkAndReportsAFullDisk) {
  const ScratchDirectory folder;
  write_file(folder.path() / "a", "old");
  fs::create_symlink("a", folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(folder.path() / "a"), "new");
  EXPECT_THROW(write_file("/dev/full", "x"), MachineError);
}

TEST(RunCommand, GivesArgumentsToNoShell) {
  EXPECT_EQ(run_command({{"echo", "$(false) *"}}).output, "$(false) *\n");
  EXPECT_FALSE(run_command({{"false"}}).ok);
  EXPECT_THROW(run_command({{"no-such-program"}}), MachineError);
}

TEST(ElementType, HasItsUsualSpellings) {
  EXPECT_EQ(parse_element_type("unsigned long long"), ElementType::uint64);
  EXPECT_EQ(parse_element_type("Float32"), ElementType::float32);
  EXPECT_EQ(parse_element_type(""), std::nullopt);
  EXPECT_EQ(size_of(ElementType::uint16), 2);
}

}  // namespace
}  // namespace gpuexp
