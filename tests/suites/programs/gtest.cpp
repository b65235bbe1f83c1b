// Each test notes that it ran, so that a selection that is too wide shows.
#include <gtest/gtest.h>

#include "sample.h"

TEST(Good, Passes) { EXPECT_TRUE(ran("Passes")); }
TEST(Good, PassesToo) { EXPECT_TRUE(ran("PassesToo")); }
TEST(Good, DISABLED_NotYet) { EXPECT_TRUE(ran("NotYet")); }
TEST(Process, Describes) { EXPECT_TRUE(describe_process()); }

struct Sized : testing::TestWithParam<const char*> {};
TEST_P(Sized, Copies) { EXPECT_TRUE(ran(GetParam())); }
INSTANTIATE_TEST_SUITE_P(Good, Sized, testing::Values("a, b", "[c] # d"));

TEST(Skip, Skips) { GTEST_SKIP() << "needs two GPUs"; }
TEST(Skip, SaysSo) { std::puts("HIP_SKIP_THIS_TEST: one GPU"); }

TEST(Bad, FailsTwice) {
    int pages = 3;
    EXPECT_EQ(pages, 4) << "on node 1";
    FAIL() << "gave up";
}
TEST(Bad, Throws) { throw 1; }
TEST(Bad, Crashes) { std::raise(SIGSEGV); }
TEST(Bad, ExitsEarly) { std::_Exit(0); }
TEST(Bad, CrashesAtExit) { std::atexit(std::abort); }
TEST(Bad, FailsAndSkips) {
    EXPECT_EQ(1, 2);
    GTEST_SKIP();
}
TEST(Slow, Hangs) {
    std::puts("waiting for the GPU");
    std::fflush(stdout);
    pause();
}

// Only a test that is registered at run time can have such a name.
struct Named : testing::Test {
    void TestBody() override { ran(testing::UnitTest::GetInstance()->current_test_info()->name()); }
};
static const bool registered = [] {
    for (const char* name : {"a-b:c", "a, b [c]", "wild*", "wildest"})
        testing::RegisterTest("Named", name, nullptr, nullptr, __FILE__, __LINE__,
                              [] { return new Named; });
    return true;
}();

struct Machine : testing::Environment {
    void SetUp() override {
        if (std::getenv("SAMPLE_NO_GPU")) GTEST_SKIP();
    }
};
static const auto* machine = testing::AddGlobalTestEnvironment(new Machine);
