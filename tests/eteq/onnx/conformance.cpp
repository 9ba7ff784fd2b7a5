#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/check.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/io.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>

#include "models.hpp"
#include "tests/support/skip.hpp"

// ONNX's own node tests.
namespace teq::test {
namespace {

namespace fs = std::filesystem;

/// The tolerance of ONNX's own runner.
bool conforms(const Tensor& actual, const Tensor& expected) {
    return actual.extents() == expected.extents() && actual.dtype() == expected.dtype() &&
           std::ranges::equal(actual.values(), expected.values(), [](double a, double b) {
               return a == b || (std::isnan(a) && std::isnan(b)) ||
                      std::abs(a - b) <= 1e-6 + 1e-3 * std::abs(b);
           });
}

/// Compares the gradient of a random sum of the outputs with differences, along a few entries of
/// each float input. Returns whether there was any entry to compare.
bool check_gradients(const onnx::Computation& whole, Bindings at) {
    for (const auto& [name, weight] : whole.weights.by_name()) at.set(name, weight);
    Random random{1};
    Expr total = 0;
    for (const auto& [name, value] : whole.outputs) {
        if (!is_real(value.dtype())) continue;
        const Expr weight = symbol("weight of " + name, value.shape());
        at.set(weight, random.tensor(extents(value.shape())));
        total += sum(weight * value);
    }
    bool compared = false;
    for (const Expr& x : whole.inputs) {
        if (!is_real(x.dtype()) || !Graph{total}.find(x)) continue;
        const DerivativeCheck check =
            check_derivative(total, x, derive(total, x), at, {.max_directions = 3});
        CHECK_MESSAGE((check.passed || check.compared == 0), to_string(check));
        compared |= check.compared > 0;
    }
    return compared;
}

struct Tally {
    int right = 0;
    int derived = 0;
    int refused = 0;
};

void run_node_test(const fs::path& folder, Tally& tally) {
    const auto array = [&](std::string_view kind, std::size_t k) {
        return onnx::to_tensor(
            onnx::read_array(folder / fmt::format("test_data_set_0/{}_{}.pb", kind, k)));
    };
    const onnx::Model model = onnx::read_model(folder / "model.onnx");
    Bindings inputs;
    for (std::size_t k = 0; k < model.graph.inputs.size(); ++k)
        if (const auto& input = model.graph.inputs[k];
            input.element != onnx::ElementType::undefined)
            inputs.set(input.name, array("input", k));
    const onnx::Computation whole = onnx::import_model(model, {.values = &inputs});
    for (const Expr& input : whole.inputs)
        if (inputs.find(input) == nullptr) throw UnsupportedError{"its result is random"};
    for (const onnx::ValueInfo& output : model.graph.outputs)
        if (!output.other_type.empty()) throw UnsupportedError{"an output is not a tensor"};

    const Values values = evaluated(whole, inputs);
    bool right = true;
    for (std::size_t k = 0; k < model.graph.outputs.size(); ++k)
        right &= conforms(values.at(model.graph.outputs[k].name), array("output", k));
    CHECK(right);
    tally.right += right ? 1 : 0;
    tally.derived += check_gradients(whole, inputs) ? 1 : 0;
}

TEST_CASE("ONNX's node tests are right or refused") {
    if (skipped_without(Need::onnx_test_data)) return;
    Tally tally;
    for (const fs::path& folder : std::set<fs::path>{fs::directory_iterator{onnx_node_tests}, {}}) {
        const std::string name = folder.filename();
        // The data of these have another type or shape than their models declare.
        if (name.find("BFLOAT16") != std::string::npos) continue;
        CAPTURE(name);
        try {
            run_node_test(folder, tally);
        } catch (const UnsupportedError& error) {
            ++tally.refused;
            if (std::getenv("TEQ_LIST_REFUSALS") != nullptr)
                fmt::print("{}: {}\n", name, error.what());
        } catch (const Error& error) {
            FAIL_CHECK(std::string{error.what()});
        }
    }
    MESSAGE(tally.right, " right, ", tally.derived, " of them derived; ", tally.refused,
            " refused");
    CHECK(tally.right >= 600);
    CHECK(tally.derived >= 400);
}

TEST_CASE("the manual lists the ops of the table") {
    std::string list;
    std::size_t line_start = 0;
    for (const std::string& op : onnx::supported_ops()) {
        const bool wraps = list.size() - line_start + op.size() >= 100;
        if (!list.empty()) list += wraps ? '\n' : ' ';
        if (wraps) line_start = list.size();
        list += op;
    }
    CHECK_MESSAGE(
        read_file(SOURCE_ROOT "/docs/onnx.md").find("\n" + list + "\n```") != std::string::npos,
        "the list is\n", list);
}

}  // namespace
}  // namespace teq::test
