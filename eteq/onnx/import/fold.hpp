#pragma once

#include <functional>
#include <unordered_map>

#include <teq/expr.hpp>
#include <teq/tensor.hpp>

namespace teq::onnx {

/// An i64 tensor of exactly these values, which a `literal` of doubles could not always hold.
Expr integer_literal(std::span<const std::int64_t> values, const Shape& shape);

/// Works out, before a model runs, the small tensors that steer its shapes.
class ConstantFolder {
public:
    /// factor * size. A plain number has size 1.
    struct Entry {
        Number factor;
        Dim size = 1;
    };
    using Entries = std::vector<Entry>;
    /// The value of a symbol, if it is known.
    using Lookup = std::function<std::optional<Tensor>(const std::string& name)>;

    explicit ConstantFolder(Lookup lookup) : lookup_{std::move(lookup)} {}

    /// The entries, unless they depend on data or on sizes in a way that no Dim says.
    std::optional<Shape> sizes(const Expr& expr);
    /// The entries, unless they depend on data or on named sizes.
    std::optional<std::vector<double>> numbers(const Expr& expr);
    /// Whether the entries are known, and lie within an axis of this size at all named sizes.
    bool are_valid_indices(const Expr& indices, const Dim& size);

private:
    const std::optional<Entries>& fold(const Expr& expr);
    [[nodiscard]] std::optional<Entries> fold_node(const Expr& node) const;

    Lookup lookup_;
    std::unordered_map<Expr, std::optional<Entries>> folded_;
};

}  // namespace teq::onnx
