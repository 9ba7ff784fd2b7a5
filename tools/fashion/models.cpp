#include "models.hpp"

#include <string>

#include <teq/error.hpp>
#include <teq/layers.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/random.hpp>
#include <teq/variable.hpp>

namespace fashion {
namespace {

using teq::Expr;

struct Layers {
    std::uint64_t seed;

    /// Uniform within 1/sqrt(inputs) of 0, as PyTorch's layers start.
    [[nodiscard]] Expr weights(const std::string& name, const teq::Shape& shape,
                               const teq::Dim& inputs) const {
        return variable(name, (2 * random_uniform(shape, seed) - 1) / teq::sqrt(inputs));
    }

    [[nodiscard]] Expr dense(const std::string& name, const Expr& x, int outputs) const {
        const Expr rows = reshape(x, {x.dim(0), -1});
        const teq::Dim& inputs = rows.dim(1);
        return matmul(rows, weights(name + "/weights", {inputs, outputs}, inputs)) +
               weights(name + "/bias", {outputs}, inputs);
    }

    [[nodiscard]] Expr convolve_and_pool(const std::string& name, const Expr& x,
                                         int outputs) const {
        const teq::Dim inputs = x.dim(1) * 5 * 5;
        const Expr filter = weights(name + "/filter", {outputs, x.dim(1), 5, 5}, inputs);
        const Expr bias = weights(name + "/bias", {outputs, 1, 1}, inputs);
        return max_pool2d(relu(conv2d(x, filter, {.padding = teq::Padding::same()}) + bias), 2);
    }

    [[nodiscard]] Expr logits(std::string_view model, const Expr& images, const Expr& keep) const {
        if (model == "softmax") return dense("output", images, classes);
        if (model == "perceptron")
            return dense("output", relu(dense("hidden", images, 256)), classes);
        if (model != "convolutional")
            throw teq::ValueError{"there is no model named " + std::string{model},
                                  "the models are softmax, perceptron and convolutional"};
        const Expr features =
            convolve_and_pool("second", convolve_and_pool("first", images, 32), 64);
        return dense("output", dropout(features, keep, seed), classes);
    }
};

}  // namespace

Classifier::Classifier(std::string_view model, std::uint64_t seed) {
    const teq::Dim batch{"batch"};
    images = teq::placeholder("images", {batch, 1, image_side, image_side});
    labels = teq::placeholder("labels", {batch}, teq::DType::i64);
    keep = teq::placeholder("keep");

    const Expr logits = Layers{seed}.logits(model, images, keep);
    loss = mean(softmax_cross_entropy_with_logits(logits, one_hot(labels, classes)));
    correct = sum(cast(equal(argmax(logits), labels), teq::DType::f32));
}

}  // namespace fashion
