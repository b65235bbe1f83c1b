// For Catch2 2 and 3. Each test notes that it ran, so that a selection that is too wide shows.
#ifdef CATCH2_3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <iostream>

#include "sample.h"

TEST_CASE("passes", "[quick]") { CHECK(ran("passes")); }
TEST_CASE("passes too", "[quick]") { CHECK(ran("passes too")); }
TEST_CASE("pass*") { CHECK(ran("pass*")); }
TEST_CASE("*too") { CHECK(ran("*too")); }
TEST_CASE("a, b [c] \"d\" \\e <f&g>") { CHECK(ran("a, b [c] \"d\" \\e <f&g>")); }
TEST_CASE("-x") { CHECK(ran("-x")); }
TEST_CASE("~x") { CHECK(ran("~x")); }
TEST_CASE("#1 größe") { CHECK(ran("#1 größe")); }
TEST_CASE("exclude:this") { CHECK(ran("exclude:this")); }
TEST_CASE("hidden", "[.][slow]") { CHECK(ran("hidden")); }
TEST_CASE("may fail", "[!mayfail]") { CHECK(!ran("may fail")); }
TEST_CASE("describes its process", "[process]") { CHECK(describe_process()); }

TEST_CASE("fails twice", "[bad]") {
    int pages = 3;
    SECTION("when mapped") {
        INFO("on node 1");
        CHECK(pages == 4);
    }
    SECTION("when plain") { FAIL("gave up"); }
}
TEST_CASE("throws", "[bad]") { throw "out of memory"; }
TEST_CASE("crashes", "[bad]") { std::raise(SIGSEGV); }
TEST_CASE("exits early", "[bad]") { std::_Exit(0); }
TEST_CASE("crashes at exit", "[bad]") { CHECK(std::atexit(std::abort) == 0); }
TEST_CASE("says that it skipped", "[skip]") { std::cout << "HIP_SKIP_THIS_TEST: one GPU\n"; }
TEST_CASE("fails and says that it skipped", "[bad]") {
    std::puts("HIP_SKIP_THIS_TEST");
    CHECK(1 == 2);
}
#ifdef CATCH2_3
TEST_CASE("skips", "[skip]") { SKIP("needs two GPUs"); }
TEST_CASE("skips one section") {
    SECTION("one") { CHECK(ran("skips one section")); }
    SECTION("two") { SKIP("needs two GPUs"); }
}
#endif
