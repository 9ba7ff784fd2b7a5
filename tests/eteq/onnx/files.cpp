#include <teq/error.hpp>
#include <teq/io.hpp>

#include "models.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {
namespace {

/// A field of under 128 bytes, in protobuf's wire format.
std::string field(int number, const std::string& content) {
    REQUIRE(content.size() < 128);
    const std::string tag = number < 16 ? std::string{static_cast<char>(number << 3 | 2)}
                                        : std::string{static_cast<char>(number << 3 | 0x82), '\1'};
    return tag + static_cast<char>(content.size()) + content;
}

/// Appended to a model, it adds the double scalar `outer`, stored at `location`.
std::string external_scalar(const std::string& location) {
    const std::string is_double = "\x10\x0b";
    const std::string is_external = "\x70\x01";
    return field(7, field(5, field(8, "outer") + is_double + is_external +
                                 field(13, field(1, "location") + field(2, location))));
}

/// Appended to a model, it adds a function `Twice` whose one node applies `op` to (a, a).
std::string local_function(const std::string& op) {
    return field(25, field(1, "Twice") + field(4, "a") + field(5, "b") +
                         field(7, field(1, "a") + field(1, "a") + field(2, "b") + field(4, op)));
}

TEST_CASE_FIXTURE(ScratchFolder, "a model is read back as it was written, in order") {
    onnx::Model model = small_model();
    std::swap(model.graph.nodes[0], model.graph.nodes[2]);
    onnx::write_model(path() / "m.onnx", model);
    CHECK(onnx::to_bytes(onnx::read_model(path() / "m.onnx")) == onnx::to_bytes(small_model()));
}

TEST_CASE_FIXTURE(ScratchFolder, "strings are carried into the gradient model") {
    const onnx::Array labels{
        "labels",
        onnx::ElementType::string,
        {2},
        std::make_shared<const std::string>(field(6, "cat") + field(6, "dog"))};
    onnx::Model model = small_model();
    model.graph.initializers.push_back(labels);
    model.graph.nodes.push_back({"Constant", {}, {"names"}, {{"value", labels}}});
    model.graph.outputs.push_back({"names", onnx::ElementType::string, Shape{2}});
    const onnx::Model written =
        onnx::gradient_model(onnx::read_model(file("m.onnx", onnx::to_bytes(model))));
    CHECK(names_of(written.graph.outputs) == "y names grad_out@w grad_out@b");
    CHECK(*written.graph.initializers.back().bytes == *labels.bytes);
}

TEST_CASE_FIXTURE(ScratchFolder, "every truncation of a model is refused") {
    const std::string bytes = onnx::to_bytes(small_model());
    for (std::size_t size = 0; size < bytes.size(); ++size)
        CHECK_ERROR(onnx::read_model(file("m.onnx", bytes.substr(0, size))), FileError,
                    "truncated");
}

TEST_CASE_FIXTURE(ScratchFolder, "cycles and tensors of the wrong length are refused by name") {
    onnx::Model model = small_model();
    const auto reread = [&] { return onnx::read_model(file("m.onnx", onnx::to_bytes(model))); };
    model.graph.nodes[1].inputs[1] = "y";
    CHECK_ERROR(reread(), ValueError, "the Add node that gives 'z': it is part of a cycle");
    model = small_model();
    model.graph.initializers[0].extents = {3, 1};
    CHECK_ERROR(reread(), FileError, "'w' has 16 bytes, but its shape [3, 1] needs 24");
}

TEST_CASE_FIXTURE(ScratchFolder, "external data is read only from inside the model's folder") {
    std::filesystem::create_directory(path() / "in");
    const auto reread = [&](const std::string& location) {
        return onnx::read_model(
            file("in/m.onnx", onnx::to_bytes(small_model()) + external_scalar(location)));
    };
    const std::string five = *onnx::to_array("", 5.0).bytes;
    std::filesystem::create_symlink(file("outside", five), path() / "in/link");
    CHECK(onnx::to_tensor(reread(file("in/data", five).filename()).graph.initializers.back()) ==
          near("5"));
    for (const std::string& location :
         {std::string{"../outside"}, {"link"}, (path() / "outside").string()})
        CHECK_ERROR(reread(location), FileError, "is outside the model's folder");
    CHECK_ERROR(reread("absent"), FileError, "is missing");
    CHECK_ERROR(reread(file("in/short", "abc").filename()), FileError, "is truncated");
}

TEST_CASE_FIXTURE(ScratchFolder, "local functions are inlined") {
    onnx::Model model = small_model();
    model.graph.nodes.back() = {"Twice", {"product"}, {"y"}};
    const auto reread = [&](const std::string& op) {
        return onnx::read_model(file("m.onnx", onnx::to_bytes(model) + local_function(op)));
    };
    CHECK(run_model(reread("Add"), {{"x", Tensor{{5, 2}, {1, 2}}}}).at("y") == near("[[6]]"));
    CHECK_ERROR(reread("Twice"), LimitError, "cycle");
}

TEST_CASE_FIXTURE(ScratchFolder, "functions that double are refused") {
    onnx::Model model = small_model();
    model.graph.nodes.back() = {"F0", {"z"}, {"y"}};
    std::string bytes = onnx::to_bytes(model);
    for (int k = 0; k < 60; ++k) {
        const std::string next = field(4, "F" + std::to_string(k + 1));
        bytes += field(25, field(1, "F" + std::to_string(k)) + field(4, "a") + field(5, "c") +
                               field(7, field(1, "a") + field(2, "b") + next) +
                               field(7, field(1, "b") + field(2, "c") + next));
    }
    CHECK_ERROR(onnx::read_model(file("m.onnx", bytes)), LimitError, "calls of functions");
}

}  // namespace
}  // namespace teq::test
