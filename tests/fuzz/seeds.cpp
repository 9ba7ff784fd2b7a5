#include <tuple>

#include <doctest/doctest.h>

#include <teq/error.hpp>

#include "tests/fuzz/target.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"

namespace teq::test {
namespace {

TEST_CASE_FIXTURE(ScratchFolder,
                  "the fuzzers' seeds are valid, and so reach past the first check") {
    for (const fuzz::Target& target : fuzz::all_targets())
        for (int number = 0; const std::string& seed : target.seeds()) {
            INFO(std::string{target.name}, " seed ", number);
            CHECK_NOTHROW(target.read(file("seed", seed)));
            ++number;
        }
    // The seeds that are model files were left out above if they cannot be written.
    std::ignore = skipped_without(Need::onnx_files);
}

}  // namespace
}  // namespace teq::test
