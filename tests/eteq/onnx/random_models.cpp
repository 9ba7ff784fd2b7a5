// A model with named sizes must mean, at every size, what it means with those sizes fixed.

#include <limits>

#include <teq/error.hpp>

#include "builder.hpp"

namespace teq::test {
namespace {

/// Chains of random ops, each of which takes and gives a tensor [batch, 2, length].
class RandomModel : ModelBuilder {
public:
    explicit RandomModel(std::uint64_t seed) : random_{seed} {}

    onnx::Model build(int depth) {
        Name y = "x";
        while (depth-- > 0) y = layer(y);
        return model(y, {Dim{"n"}, 2, random_.one_in(4) ? -1 : Dim{"w"}});
    }

private:
    std::int64_t between(int low, int high) { return low + random_.below(high - low + 1); }
    std::string choice(std::initializer_list<const char*> words) { return random_.pick(words); }

    /// A list of one integer, which may be negative.
    Name amount(const Name& x) {
        const Name length = size(x, 2);
        Name number = list({between(-4, 4)});
        switch (random_.below(8)) {
            case 0: return add("Sub", {number, length});
            case 1: return add("Add", {length, number});
            case 2: return add("Div", {add("Add", {length, number}), list({2})});
            case 3: return add(choice({"Min", "Max"}), {length, number});
            case 4: return size(x, 0);
            default: return number;
        }
    }

    Name sliced(const Name& x) {
        const auto bound = [&] {
            constexpr std::int64_t end = std::numeric_limits<std::int64_t>::max();
            return random_.one_in(4) ? list({random_.pick({end, -end})}) : amount(x);
        };
        return add("Slice",
                   {x, bound(), bound(), list({2}), list({random_.pick({1, 1, 2, -1, -3})})});
    }

    Name windowed(const Name& x) {
        const std::int64_t kernel = between(1, 3);
        onnx::NodeAttributes attributes{{"kernel_shape", Extents{kernel}},
                                        {"strides", Extents{between(1, 4)}}};
        if (random_.one_in(2))
            attributes.emplace("auto_pad", choice({"SAME_UPPER", "SAME_LOWER"}));
        else
            attributes.emplace("pads", Extents{random_.below(kernel), random_.below(kernel)});
        const std::string op = choice({"Conv", "ConvTranspose", "MaxPool", "AveragePool"});
        if (op.starts_with("Conv"))
            return add(op, {x, constant(random_.tensor({2, 2, kernel}))}, attributes);
        attributes.emplace("ceil_mode", between(0, 1));
        return add(op, {x}, attributes);
    }

    Name resized(const Name& x) {
        const onnx::NodeAttributes attributes{
            {"mode", choice({"nearest", "nearest", "linear", "cubic"})},
            {"nearest_mode", choice({"floor", "ceil", "round_prefer_floor"})},
            {"coordinate_transformation_mode",
             choice({"half_pixel", "asymmetric", "pytorch_half_pixel"})},
            {"axes", Extents{2}}};
        if (random_.one_in(2)) return add("Resize", {x, "", "", amount(x)}, attributes);
        return add("Resize", {x, "", floats({random_.pick({0.5F, 0.6F, 0.7F, 1.5F})})}, attributes);
    }

    Name padded(const Name& x) {
        const Name amounts = joined({amount(x), list({between(-1, 2)})});
        return add("Pad", {x, amounts, "", list({2})},
                   {{"mode", choice({"constant", "edge", "reflect"})}});
    }

    Name guarded(const Name& x) {
        const std::int64_t position = between(0, 3);
        return either(
            add("Greater", {size(x, 2), list({position})}),
            [&] { return add("Gather", {x, list({position})}, {{"axis", std::int64_t{2}}}); },
            [&] { return random_.one_in(2) ? x : add("ReduceSum", {x, list({2})}); });
    }

    Name ranged(const Name& x) {
        const Name range = add("Range", {add("Squeeze", {amount(x)}), add("Squeeze", {amount(x)}),
                                         scalar(random_.pick({1, 2, -1}))});
        return add("Mul", {add("ReduceSum", {x, list({2})}), add("CastLike", {range, x})});
    }

    Name layer(const Name& x) {
        switch (random_.below(13)) {
            case 0:
            case 1: return sliced(x);
            case 2:
            case 3: return windowed(x);
            case 4: return resized(x);
            case 5: return guarded(x);
            case 6: return ranged(x);
            case 7: return padded(x);
            case 8:
                return add("Split", {x},
                           {{"axis", std::int64_t{2}}, {"num_outputs", std::int64_t{2}}}, 2);
            case 9: return add("Expand", {x, amount(x)});
            case 10: return add("Mul", {x, sliced(x)});
            case 11:
                return add("Reshape", {x, random_.one_in(2) ? list({0, 2, -1}) : list({-1, 2, 2})});
            default: return joined({add("Tanh", {x}), sliced(x)}, 2);
        }
    }

    Random random_;
};

/// With x's sizes fixed, the inputs and the results, unless the model is not valid at these sizes.
std::optional<std::pair<Bindings, Values>> fixed_run(const onnx::Model& model,
                                                     const Tensor& x) try {
    Bindings inputs{{"x", x}};
    inputs.set("grad_in@y", Random{2}.tensor(run_model(model, inputs).at("y").extents()));
    const onnx::GradientOptions options{.names = {"x"}, .import = {.values = &inputs}};
    return std::pair{inputs, evaluated(onnx::import_gradient(model, options), inputs)};
} catch (const Error&) {
    return {};
}

TEST_CASE("a model with named sizes equals the one with fixed sizes") {
    int compared = 0;
    for (const auto seed : seeds(60)) {
        CAPTURE(seed);
        const onnx::Model model = RandomModel{seed}.build(seed % 3 == 0 ? 2 : 1);
        std::optional<NamedRoutes> routes;
        for (const Extents& sizes : std::vector<Extents>{
                 {2, 2, 0}, {0, 2, 3}, {1, 2, 1}, {3, 2, 2}, {2, 2, 5}, {1, 2, 10}}) {
            CAPTURE(to_string(sizes));
            const auto fixed = fixed_run(model, Random{seed}.tensor(sizes));
            if (!fixed) continue;
            if (!routes) CHECK_NOTHROW(routes.emplace(model));
            if (!routes) break;
            const auto& [inputs, values] = *fixed;
            CHECK_NOTHROW(routes->check(inputs, values.at("y"), values.at("grad_out@x")));
            ++compared;
        }
    }
    CHECK(compared >= floor_of(230));
}

}  // namespace
}  // namespace teq::test
