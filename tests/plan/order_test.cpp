// Tests maps whose keys a program has sorted.
#include "plan/planning.h"

namespace gpuexp::plan {
namespace {

TEST_F(Planning, AParameterMayUseALaterOne) {
  EXPECT_EQ(to_string(point("params: {B: 2, N: B * T, T: 16}").params), "B = 2, T = 16, N = 32");
  EXPECT_EQ(to_string(point("params: {A: B, B: C + 1, C: 3}").params), "C = 3, B = 4, A = 4");
  EXPECT_EQ(plan("params: {a: {from: 1, to: b, step: 1}, b: [2, 3]}").size(), 5U);
}

TEST_F(Planning, WaitingForAParameterKeepsTheOrderOfTheSweep) {
  EXPECT_EQ(to_string(plan("params: {a: c * 2, b: [1, 2], c: [3, 4]}").point(1).params),
            "b = 1, c = 4, a = 8");
}

TEST_F(Planning, AWordAmongWordsIsNoLaterParameter) {
  EXPECT_EQ(to_string(point("params: {how: [tile, naive], tile: 16}").params),
            "how = tile, tile = 16");
}

TEST_F(Planning, AVariantsParameterMayUseItsOwnLaterOneOrTheExperiments) {
  const Point planned =
      point("params: {c: 1}\nvariants: {v: {kernel: k, params: {a: b + c, b: 10, c: 5}}}");
  EXPECT_EQ(to_string(planned.variants.at(0).params), "b = 10, a = 11, c = 5");
}

TEST_F(Planning, ABufferMayReadALaterOne) {
  const Point planned = point(
      "buffers: {a: {type: int, size: 4, init: '2 * x[i]'}, x: {type: int, size: 4, init: i}}");
  EXPECT_EQ(planned.buffers.at(0).name + planned.buffers.at(1).name, "xa");
}

TEST_F(Planning, RefusesACircle) {
  expect_refused(
      {{"params: {a: b + 1, b: a + 1}",
        "1:10: 'a' has no value, since parameters that it uses are worked out from each other; "
        "give one of them a number"},
       {"buffers: {a: {type: int, size: 1, init: 'b[0]'}, b: {type: int, size: 1, init: 'a[0]'}}",
        "1:42: 'b' has no starting contents to read; give it an `init` that does not read this "
        "buffer"}});
}

}  // namespace
}  // namespace gpuexp::plan
