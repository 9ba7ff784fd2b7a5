#include "tests/eteq/onnx/models.hpp"

#include <teq/io.hpp>

#include "tests/support/skip.hpp"
#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

TEST_CASE_FIXTURE(Shell, "gradients of a model") {
    if (skipped_without(Need::onnx_files)) return;
    onnx::write_model(path() / "m.onnx", small_model());
    const auto outputs_of = [&](const char* name) {
        return names_of(onnx::read_model(path() / name).graph.outputs);
    };
    CHECK(output("derive -f m.onnx -o g.onnx && derive -f m.onnx x --split f.onnx b.onnx").empty());
    CHECK(outputs_of("g.onnx") == "y grad_out@w grad_out@b");
    CHECK(outputs_of("f.onnx") == "y retained_z");
    CHECK(outputs_of("b.onnx") == "grad_out@x");

    CHECK(output("derive -f m.onnx w --at x=[[1,2]] --at grad_in@y=[[3]] -o out.npz").empty());
    CHECK(read_npz(path() / "out.npz").at(1).second == near("[[3], [6]]"));
    CHECK(output("derive -f m.onnx --training --at x=[[1,2]] --backend native -o out.npz").empty());
    CHECK(read_npz(path() / "out.npz").at(2).second == near("[1]"));
    CHECK(output("derive -f m.onnx --format dot").find("grad_out@w") != std::string::npos);

    check_refusal("derive -f m.onnx ww -o g.onnx", "no value named 'ww'");
    check_refusal("derive -f m.onnx --at x=[[1,2]] -o out.npz", "no value for grad_in@y");
    check_refusal("derive -f m.onnx --split f.onnx", "two values");
    check_refusal("head -c 40 m.onnx > cut.onnx; derive -f cut.onnx -o g.onnx", "truncated");
    check_refusal("derive x --training", "need a model");
}

TEST_CASE_FIXTURE(Shell, "--split replaces both files or neither") {
    if (skipped_without(Need::onnx_files)) return;
    onnx::write_model(path() / "m.onnx", small_model());
    const auto forward = file("f.onnx", "old");
    check_refusal("derive -f m.onnx --split f.onnx /dev/full", "No space left");
    check_refusal("derive -f m.onnx --split f.onnx absent/b.onnx", "absent/b.onnx");
    check_refusal("derive -f m.onnx --split f.onnx ./f.onnx", "two different files");
    CHECK(read_file(forward) == "old");
    CHECK(output("LC_ALL=C ls -A") == ".err\n.out\nf.onnx\nm.onnx\n");
}

TEST_CASE_FIXTURE(Shell, "a size without a name") {
    if (skipped_without(Need::onnx_files)) return;
    onnx::Model model = small_model();
    model.graph.inputs[0].shape = Shape{-1, 2};
    onnx::write_model(path() / "m.onnx", model);
    CHECK(output("derive -f m.onnx --size x_dim_0=4 -o g.onnx").empty());
    CHECK(onnx::read_model(path() / "g.onnx").graph.inputs[1].shape == Shape{4, 1});
    CHECK(output("derive -f m.onnx b --training --at x=[[1,2],[3,4]] -o out.npz").empty());
    CHECK(read_npz(path() / "out.npz").at(1).second == near("[2]"));
}

TEST_CASE_FIXTURE(Shell, "a formula as a model") {
    if (skipped_without(Need::onnx_files)) return;
    CHECK(output("derive 'x: [n]; mean(x^3)' x -o f.onnx").empty());
    CHECK(run_model(onnx::read_model(path() / "f.onnx"), {{"x", Tensor{{1, 2}, {2}}}})
              .at("grad_out@x") == near("[1.5, 6]"));
}

}  // namespace
}  // namespace teq::test
