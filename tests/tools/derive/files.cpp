#include <doctest/doctest.h>

#include <teq/io.hpp>

#include "tests/eteq/onnx/models.hpp"
#include "tests/support/skip.hpp"
#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

constexpr const char* mixed_arrays = SOURCE_ROOT "/tests/eteq/io/arrays/mixed.npz";

TEST_CASE_FIXTURE(Shell, "a table gives variables their columns, unless a later --at does") {
    std::ignore = file("t.csv", "site,y,b,dose\nnorth,1,NA,0.5\nsouth,0,,1.5\n");
    const std::string call = "derive 'y, dose: [n]; sum((y - b*dose)^2)' b --at t.csv";
    CHECK(output(call + " --at b=1") == "4\n");
    CHECK(output(call + " --at b=1 --at y=[0,0]") == "5\n");
    CHECK(output(call + " --at b=1 --at y=[0] --at dose=[1]") == "2\n");
    check_refusal(call, "t.csv, line 2: column 3 has no value");
    check_refusal("derive 'Y: [n]; sum(Y)' --at t.csv", "its headings are site, y, b, dose");
}

TEST_CASE_FIXTURE(Shell, "an array of text matters only to a variable of its name") {
    std::filesystem::copy_file(mixed_arrays, path() / "mixed.npz");
    CHECK(output("derive 't: [n]; sum(sign(t) + 2)' --order 0 --at mixed.npz") == "4\n");
    check_refusal("derive 'names: [n]; sum(names)' --at mixed.npz", "names.npy in mixed.npz");
}

TEST_CASE_FIXTURE(Shell, "whole numbers beyond 2^53 come in and go out exactly") {
    std::filesystem::copy_file(mixed_arrays, path() / "mixed.npz");
    std::ignore = file("t.csv", "t\n1152921504606846977\n-1152921504606846979\n");
    for (const std::string value : {"t=[1152921504606846977,-1152921504606846979]",
                                    "t=[2^60+1,-2^60-3]", "t=t.csv", "t.csv", "mixed.npz"}) {
        const std::string call =
            "derive 't: [2] int; t' --order 0 --backend native --at '" + value + "'";
        CHECK(output(call) == "[1152921504606846977, -1152921504606846979]\n");
        CHECK(output(call + " --format json")
                  .ends_with("[1152921504606846977,-1152921504606846979]}]}\n"));
    }
    check_refusal("derive 'k: [] int; k' --order 0 --at k=3/2", "1.5");
}

TEST_CASE_FIXTURE(Shell, "-o does not overwrite what the call reads") {
    std::ignore = file("f.teq", "x^2");
    std::ignore = file("a=b.txt", "x\n3\n");
    write_npz(path() / "in.npz", {{"x", 3.0}});
    CHECK(output("ln -s f.teq soft.teq && ln f.teq hard.teq && mkdir sub").empty());
    const std::string before = output("cksum *.*");
    for (const char* arguments :
         {"-f f.teq -o f.teq", "-f f.teq -o sub/../f.teq", "-f soft.teq -o f.teq",
          "-f f.teq -o soft.teq", "-f f.teq -o hard.teq", "-f - -o f.teq < f.teq",
          "-f /dev/stdin -o f.teq < f.teq", "x^2 --at in.npz -o ./in.npz",
          "x^2 --at a=b.txt -o a=b.txt", "x^2 --at 'x = a=b.txt' -o a=b.txt"})
        check_refusal(std::string{"derive "} + arguments, "this call reads it");
    CHECK(output("cksum *.*") == before);
    CHECK(
        output("derive x^3 -o f.teq < f.teq && derive -f /dev/stdin -o /dev/null < f.teq").empty());
}

TEST_CASE_FIXTURE(Shell, "neither a model nor its external data is overwritten") {
    if (skipped_without(Need::onnx_files)) return;
    // In the wire format, one more initializer: a double `c` that is stored in g.onnx.data.
    const std::string external =
        "\x3a\x22\x2a\x20\x42\x01"
        "c\x10\x0b\x70\x01\x6a\x17\x0a\x08location\x12\x0bg.onnx.data";
    const std::string model = onnx::to_bytes(small_model()) + external;
    std::ignore = file("m.onnx", model);
    std::ignore = file("g.onnx.data", "8 bytes.");
    for (const char* arguments : {"-o m.onnx", "--split f.onnx ./m.onnx", "-o g.onnx",
                                  "--format dot -o g.onnx.data", "--split g.onnx.data b.onnx"})
        check_refusal(std::string{"derive -f m.onnx "} + arguments, "this call reads it");
    CHECK(read_file(path() / "m.onnx") == model);
    CHECK(read_file(path() / "g.onnx.data") == "8 bytes.");
}

}  // namespace
}  // namespace teq::test
