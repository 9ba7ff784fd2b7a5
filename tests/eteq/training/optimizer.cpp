#include <teq/teq.hpp>

#include "tests/eteq/training/pytorch_values.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {

TEST_CASE("ten steps of each optimizer equal PyTorch's") {
    const std::map<std::string, Optimizer> optimizers{
        {"descent", GradientDescent{.learning_rate = 0.1}},
        {"momentum", GradientDescent{.learning_rate = 0.1, .momentum = 0.9}},
        {"adam", Adam{}},
        {"tuned_adam", Adam{.learning_rate = 0.05, .beta1 = 0.8, .beta2 = 0.9, .epsilon = 1e-3}}};
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Expr x = placeholder("x", {Dim{"batch"}, 4}, dtype);
        const Expr labels = placeholder("labels", {Dim{"batch"}}, DType::i64);
        std::map<std::string, Expr> weights;
        for (const char* name : {"w", "b", "u"})
            weights[name] = variable(name, pytorch(name), {.dtype = dtype});
        const Expr logits = matmul(relu(matmul(x, weights["w"]) + weights["b"]), weights["u"]);
        const Expr loss = mean(softmax_cross_entropy_with_logits(logits, one_hot(labels, 3)));

        for (const auto& [kind, optimizer] : optimizers) {
            const Update train = minimize(loss, optimizer);
            Session session;
            for (int step = 0; step < 10; ++step)
                session.run(train, {{x, pytorch("x").cast(dtype)}, {labels, pytorch("labels")}});
            for (const auto& [name, weight] : weights)
                CHECK(session.value(weight) ==
                      near(pytorch(kind + "/" + name), dtype == DType::f64 ? 1e-14 : 1e-6));
        }
    }
}

TEST_CASE("variables that are frozen or outside the loss stay as they are") {
    const Expr w = variable("w", 1);
    const Expr frozen = variable("frozen", 2, {.trainable = false});
    const Expr stopped = variable("stopped", 3);
    const Expr outside = variable("outside", 4);
    const Expr loss = w * frozen * stop_gradient(stopped);
    CHECK(trainable_variables(loss) == std::vector{stopped, w});

    Session session;
    CHECK(session.run(stack(gradients(loss, {w, frozen, outside}))) == near("[6, 3, 0]"));
    const Optimizer decaying = [](const Expr& v, const Expr& g) { return assign(v, v / 2 - g); };
    session.run(minimize(loss, decaying, {w, frozen, stopped, outside}));
    CHECK(session.run(stack({w, frozen, stopped, outside})) == near("[-5.5, 2, 3, 4]"));
}

TEST_CASE("a variable outside a loss with several draws has gradient zero") {
    const Expr loss = dropout(dropout(variable("w", 1), 0.5), 0.5);
    CHECK(is_zero(gradients(loss, {variable("outside", 1)})[0]));
}

TEST_CASE("a learning rate may be fed, and gradients changed before they are applied") {
    const Expr w = variable("w", parse_tensor("[0.25, -4]"));
    const Expr rate = placeholder("rate");
    const Expr clipped = clip(gradients(sum(w * w), {w})[0], -1, 1);
    Session session;
    session.run(apply_gradients({w}, {clipped}, GradientDescent{rate}), {{rate, 0.25}});
    CHECK(session.value(w) == near("[0.125, -3.75]"));
}

TEST_CASE("minimize refuses what it cannot do") {
    const Expr w = variable("w", ones({2}));
    CHECK_ERROR(minimize(w), ShapeError, "must be a scalar");
    CHECK_ERROR(minimize(placeholder("x")), ValueError, "no trainable variable");
    CHECK_ERROR(minimize(sum(w), Adam{}, {placeholder("x")}), ValueError, "x is not one");
    CHECK_ERROR(minimize(sum(w), Adam{.beta2 = 1}), ValueError, "beta2 must lie in [0, 1)");
    CHECK_ERROR(minimize(sum(w), GradientDescent{-1}), ValueError, "learning_rate");
    CHECK_ERROR(apply_gradients({w}, {Expr{1}}, Adam{}), ShapeError, "its shape");
}

}  // namespace teq::test
