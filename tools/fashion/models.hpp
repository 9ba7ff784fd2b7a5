#pragma once

#include <cstdint>
#include <string_view>

#include <teq/expr.hpp>

namespace fashion {

inline constexpr std::int64_t image_side = 28;
inline constexpr std::int64_t classes = 10;
/// What to feed for `Classifier::keep` in training.
inline constexpr double training_keep = 0.5;

struct Classifier {
    /// `softmax`, `perceptron` or `convolutional`.
    explicit Classifier(std::string_view model, std::uint64_t seed = 0);

    /// Placeholders: f32 [batch, 1, 28, 28], i64 [batch], and the keep probability of dropout.
    teq::Expr images, labels, keep;
    /// The mean cross entropy of the batch, and how many of its images are classified rightly.
    teq::Expr loss, correct;
};

}  // namespace fashion
