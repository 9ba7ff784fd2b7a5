#include "tests/support/random_expr.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <teq/convolution.hpp>
#include <teq/graph.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>

namespace teq::test {
namespace {

Shape inserted(Shape shape, int axis, const Dim& dim) {
    shape.insert(shape.begin() + axis, dim);
    return shape;
}

Shape replaced(Shape shape, int axis, const Dim& dim) {
    shape[axis] = dim;
    return shape;
}

Shape joined(Shape shape, const Shape& more) {
    shape.insert(shape.end(), more.begin(), more.end());
    return shape;
}

int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

/// Builds expressions of a wanted shape from the top down. A step that does not suit the shape
/// gives no expression, and another is tried. Draws are never two arguments of one call, as
/// compilers differ in their order.
class Generator {
public:
    Generator(std::uint64_t seed, const SampleOptions& options)
        : random_{seed}, options_{options}, depth_{options.depth} {
        for (const char* name : {"m", "n"}) sample_.sizes[name] = length();
    }

    Sample sample() && {
        Shape shape;
        for (int rank = options_.scalar ? 0 : random_.pick({0, 0, 1, 1, 2, 2, 3}); rank > 0; --rank)
            shape.push_back(dim(shape));
        while (sample_.inputs.empty()) {
            sample_.root = any(shape);
            sample_.inputs = free_symbols({&sample_.root, 1});
            std::erase_if(sample_.inputs,
                          [](const Expr& input) { return !is_real(input.dtype()); });
        }
        return std::move(sample_);
    }

private:
    int length() { return random_.one_in(25) ? 0 : 1 + random_.below(options_.max_size); }
    [[nodiscard]] std::int64_t value(const Dim& dim) const {
        return dim.bind(sample_.sizes).value();
    }

    /// A further axis for a tensor of this shape, which does not make it large.
    Dim dim(const Shape& shape, std::int64_t least = 0) {
        Dim size =
            options_.named_sizes && random_.one_in(2) ? Dim{random_.pick({"m", "n"})} : length();
        const int most = 4 * options_.max_size * options_.max_size;
        const bool fits = value(element_count(shape) * size) <= most && shape.size() < 4;
        return fits && value(size) >= least ? size : std::max<std::int64_t>(least, 1);
    }

    /// A shape that broadcasts to this one.
    Shape smaller(Shape shape) {
        if (random_.one_in(2)) return shape;
        shape.erase(shape.begin(), shape.begin() + random_.below(rank_of(shape) + 1));
        for (Dim& size : shape)
            if (random_.one_in(4)) size = 1;
        return shape;
    }

    Expr constant() { return random_.pick<Number>({2, 3, -1, -2, {1, 2}, {-3, 4}, {1, 3}, 1}); }

    Expr leaf(const Shape& shape, double low = -1.5) {
        for (const auto& [known, known_low] : symbols_)
            if (known.shape() == shape && known_low >= low && !random_.one_in(3)) return known;
        return symbols_
            .emplace_back(sample_.add_symbol(shape, options_.dtype, random_, low, 1.5), low)
            .first;
    }

    Expr any(const Shape& shape) {
        if (depth_ == 0 || (depth_ < options_.depth && random_.one_in(8))) return leaf(shape);
        for (const Expr& known : shared_)
            if (known.shape() == shape && depth_ < options_.depth && random_.one_in(6))
                return known;
        using G = Generator;
        --depth_;
        Expr result;
        while (!result.defined()) {
            const auto step =
                random_.pick({&G::unary, &G::unary, &G::arithmetic, &G::arithmetic, &G::arithmetic,
                              &G::binary, &G::contraction, &G::matrix_product, &G::reduction,
                              &G::along_axis, &G::rearrangement, &G::selection, &G::matrix_function,
                              &G::factorization, &G::sliding, &G::loop});
            result = (this->*step)(shape);
        }
        ++depth_;
        return shared_.emplace_back(result);
    }

    /// Entries between -1 and 1.
    Expr bounded(const Shape& shape) {
        const Op op = random_.pick({Op::sin, Op::cos, Op::tanh, Op::erf});
        return make(op, {any(shape)});
    }

    /// Entries well above 0.
    Expr positive(const Shape& shape) {
        switch (random_.below(5)) {
            case 0: return 1 + pow(any(shape), 2);
            case 1: return exp(bounded(shape));
            case 2: return 2 + bounded(shape);
            default: return leaf(shape, 0.5);
        }
    }

    /// Entries that are neither 0 nor whole, even if the expression is, so no jump lies on them.
    Expr off_jumps(const Shape& shape) { return any(shape) + Number{137, 1000}; }

    Expr unary(const Shape& shape) {
        const auto apply = [&](Op op, Expr (Generator::*domain)(const Shape&),
                               const Number& scale = 1) {
            const Expr x = (this->*domain)(shape);
            return make(op, {scale == 1 ? x : x * scale});
        };
        switch (random_.below(10)) {
            case 0:
            case 1:
                return apply(random_.pick({Op::log, Op::log1p, Op::log2, Op::log10, Op::sqrt,
                                           Op::cbrt, Op::lgamma, Op::digamma}),
                             &Generator::positive);
            case 2:
                return apply(random_.pick({Op::asin, Op::acos, Op::atanh, Op::tan}),
                             &Generator::bounded, {3, 4});
            case 3:
                return apply(random_.pick({Op::exp, Op::expm1, Op::sinh, Op::cosh}),
                             &Generator::bounded);
            case 4:
                return apply(random_.pick({Op::abs, Op::relu, Op::sign, Op::floor, Op::ceil}),
                             &Generator::off_jumps);
            case 5: return random_.one_in(4) ? acosh(1 + positive(shape)) : pow(any(shape), 2);
            default:
                return apply(random_.pick({Op::neg, Op::sin, Op::cos, Op::tanh, Op::atan, Op::asinh,
                                           Op::erfc, Op::sigmoid, Op::softplus}),
                             &Generator::any);
        }
    }

    Expr arithmetic(const Shape& shape) {
        Expr a = any(shape);
        if (random_.one_in(5)) return a / positive(smaller(shape));
        Expr b = random_.one_in(4) ? constant() : any(smaller(shape));
        if (random_.one_in(2)) std::swap(a, b);
        return make(random_.pick({Op::add, Op::sub, Op::mul, Op::mul}), {a, b});
    }

    Expr binary(const Shape& shape) {
        const int kind = random_.below(6);
        const Expr a = kind < 3 ? positive(shape) : any(shape);
        if (kind == 0) return pow(a, random_.one_in(2) ? constant() : bounded(smaller(shape)));
        const Expr b = off_jumps(smaller(shape));
        if (kind < 3) return kind == 1 ? atan2(b, a) : hypot(a, b);
        if (kind == 3) return random_.one_in(2) ? maximum(a, b) : minimum(b, a);
        Expr condition = off_jumps(smaller(shape)) > 0;
        if (random_.one_in(3))
            condition = random_.one_in(2) ? condition & (a <= b) : condition | (a < b);
        return where(condition, a, random_.one_in(4) ? Expr{0} : b);
    }

    Expr contraction(const Shape& shape) {
        Shape sizes;
        Labels output;
        for (const Dim& size : shape) {
            const auto twin = std::ranges::find(sizes, size) - sizes.begin();
            const bool repeats = twin < std::ssize(sizes) && random_.one_in(4);
            output.push_back(repeats ? static_cast<int>(twin) : rank_of(sizes));
            if (!repeats) sizes.push_back(size);
        }
        for (int summed = random_.below(3); summed > 0; --summed) sizes.push_back(dim(sizes));

        std::vector<Labels> inputs(random_.pick({1, 2, 2, 3}));
        std::vector<Expr> operands;
        for (Labels& labels : inputs) {
            Shape operand;
            for (int rank = sizes.empty() ? 0 : random_.pick({1, 2, 2, 3}); rank > 0; --rank) {
                const int label = random_.below(rank_of(sizes));
                if (std::ranges::count(labels, label) > 0 && !random_.one_in(3)) continue;
                labels.push_back(label);
                operand.push_back(sizes[label]);
            }
            operands.push_back(any(operand));
        }
        return einsum(operands, inputs, output, shape);
    }

    Expr matrix_product(const Shape& shape) {
        const Dim inner = dim(shape);
        const int rank = rank_of(shape);
        if (rank == 0 && random_.one_in(3)) return trace(any({inner, inner}));
        if (rank == 2 && random_.one_in(3)) {
            const Expr column = any({shape[0]});
            return shape[0] == shape[1] && random_.one_in(2) ? diag(column)
                                                             : outer(column, any({shape[1]}));
        }
        if (rank < 2) {
            const Expr a = any(joined(shape, {inner}));
            return matmul(a, any({inner}));
        }
        const Expr a = any(replaced(shape, rank - 1, inner));
        return matmul(a, any({inner, shape.back()}));
    }

    Expr reduction(const Shape& shape) {
        const int kind = random_.below(10);
        Shape whole = shape;
        std::vector<int> axes{random_.below(rank_of(shape) + 1)};
        if (random_.one_in(4)) axes.push_back(rank_of(shape) + 1);
        for (const int axis : axes) whole = inserted(whole, axis, dim(whole, kind < 5 ? 0 : 1));
        switch (kind) {
            case 4: return prod(bounded(whole), axes);
            case 5: return random_.one_in(2) ? max(any(whole), axes) : min(any(whole), axes);
            case 6: return logsumexp(any(whole), axes);
            case 7: return norm(off_jumps(whole), axes);
            case 8: return mean(any(whole), axes);
            default: return sum(any(whole), axes);
        }
    }

    Expr along_axis(const Shape& shape) {
        if (shape.empty()) return {};
        const int axis = random_.below(rank_of(shape));
        const Expr x = any(shape);
        if (shape.back() == 3 && random_.one_in(2)) return cross(x, any(shape));
        if (shape.size() > 1 && random_.one_in(4))
            return random_.one_in(2) ? tril(x, random_.below(3) - 1)
                                     : triu(x, random_.below(3) - 1);
        if (random_.one_in(3)) return cumsum(x, axis);
        return random_.one_in(2) ? softmax(x, axis) : log_softmax(x, axis);
    }

    Expr rearrangement(const Shape& shape) {
        if (shape.empty()) return {};
        const int axis = random_.below(rank_of(shape));
        const std::vector<int> order = random_.permutation(rank_of(shape));
        Shape permuted = shape;
        for (std::size_t i = 0; i < shape.size(); ++i) permuted[order[i]] = shape[i];
        const int kind = random_.below(5);
        if (kind == 0) return transpose(any(permuted), order);
        if (kind == 1)
            return reshape(any(random_.one_in(2) ? permuted : Shape{element_count(shape)}), shape);
        if (kind == 2) return broadcast_to(any(smaller(shape)), shape);

        const std::int64_t size = shape[axis].literal().value_or(0);
        if (size == 0) return {};
        if (kind == 3 && size < 4) {
            Shape part = shape;
            part.erase(part.begin() + axis);
            std::vector<Expr> parts(size);
            for (Expr& each : parts) each = any(part);
            return stack(parts, axis);
        }
        const int first = random_.below(size + 1);
        return concat({any(replaced(shape, axis, first)), any(replaced(shape, axis, size - first))},
                      axis);
    }

    Expr selection(const Shape& shape) {
        const int axis = random_.below(rank_of(shape) + 1);
        if (axis == rank_of(shape)) {
            const Dim whole = dim(shape, 1);
            const int place = random_.below(rank_of(shape) + 1);
            std::vector<Subscript> subscripts(place, Slice{});
            subscripts.emplace_back(Dim{random_.below(2 * value(whole)) - value(whole)});
            return index(any(inserted(shape, place, whole)), subscripts);
        }
        const Dim& size = shape[axis];
        switch (random_.below(5)) {
            case 0: return slice(any(replaced(shape, axis, size + 1)), axis, {.start = 1});
            case 1:
                return slice(any(replaced(shape, axis, size + 2)), axis, {.start = 1, .stop = -1});
            case 2: return slice(any(shape), axis, {.step = -1});
            case 3: return slice(any(replaced(shape, axis, size * 2)), axis, {.step = 2});
            default: return indexing(shape, axis);
        }
    }

    Expr indexing(const Shape& shape, int axis) {
        const Dim other = dim(replaced(shape, axis, 1), 1);
        const auto indices = [&](const Shape& wanted, const Dim& whole) {
            const auto bound = static_cast<double>(value(whole));
            if (!options_.printable)
                return sample_.add_symbol(wanted, DType::i64, random_, -bound, bound);
            return literal(random_.tensor(extents(wanted), -bound, bound, DType::i64).values(),
                           wanted, DType::i64);
        };
        if (options_.printable && shape[axis].literal().value_or(0) == 0) return {};
        const Expr x = any(replaced(shape, axis, other));
        const int batch = options_.printable ? 0 : random_.below(axis + 1);
        const Shape shared(shape.begin(), shape.begin() + batch);
        if (options_.printable || value(shape[axis]) == 0 || random_.one_in(2))
            return gather(x, indices(joined(shared, {shape[axis]}), other), axis, batch);
        return scatter_add(x, indices(joined(shared, {other}), shape[axis]), shape[axis], axis,
                           batch);
    }

    /// Diagonally dominant, so that it and its symmetric part are positive definite.
    Expr dominant(const Shape& batch, const Dim& n) {
        return bounded(joined(batch, {n, n})) / std::max<std::int64_t>(value(n), 1) + 2 * eye(n);
    }

    Expr matrix_function(const Shape& shape) {
        const int rank = rank_of(shape);
        if (rank >= 2 && shape[rank - 2] == shape[rank - 1] && random_.one_in(2))
            return inv(dominant({shape.begin(), shape.end() - 2}, shape.back()));
        if (rank >= 1 && !random_.one_in(4)) {
            const int axis = std::max(rank - 2, 0);
            const Expr a = dominant({shape.begin(), shape.begin() + axis}, shape[axis]);
            return solve(a, any(shape));
        }
        const Dim n = dim(joined(shape, {options_.max_size}));
        if (random_.one_in(2)) return logdet(dominant(shape, n));
        return det(bounded(joined(shape, {n, n})) / (1 + value(n) / 4));
    }

    Expr factorization(const Shape& shape) {
        if (shape.empty() || shape.size() > 3) return {};
        const Dim& n = shape.back();
        const bool square = shape.size() > 1 && shape[shape.size() - 2] == n;
        const Shape batch(shape.begin(), shape.end() - (square ? 2 : 1));
        if (square && !random_.one_in(3)) return cholesky(dominant(batch, n));
        if (options_.printable || random_.one_in(2)) return {};
        // A rising diagonal keeps the eigenvalues apart.
        const auto [values, vectors] =
            eigh(dominant(batch, n) / 4 + diag(cast(arange(n), options_.dtype)));
        return square ? vectors : values;
    }

    /// A convolution or pool of an image of its own, summed and then met with the wanted shape.
    Expr sliding(const Shape& shape) {
        if (random_.one_in(2)) return {};
        const std::int64_t groups = options_.printable ? 1 : random_.pick({1, 1, 2});
        const int channels = 1 + random_.below(2);
        const Shape kernel{1 + random_.below(3), 1 + random_.below(2)};
        const Expr image = any(
            {1 + random_.below(2), channels * groups, 5 + random_.below(2), 3 + random_.below(3)});
        Sliding how{.strides = {random_.pick({1, 1, 2})}, .pad_before = {random_.below(2)}};
        how.pad_after = options_.printable ? how.pad_before : Shape{random_.below(2)};
        if (!options_.printable) how.dilations = {random_.pick({1, 1, 2})};

        Expr result;
        if (random_.one_in(3))
            result = random_.one_in(2) ? max_pool(image, {2, 2}) : avg_pool(image, {2, 2});
        else
            result = conv(image, any(joined({groups * (1 + random_.below(2)), channels}, kernel)),
                          how, groups);
        const Expr weighted = mean(result * leaf(result.shape()));
        return weighted * leaf(shape);
    }

    Expr loop(const Shape& shape) {
        if (shape.empty() || random_.one_in(2)) return {};
        const Shape state(shape.begin() + 1, shape.end());
        const std::array operands{any(state), any(shape), bounded(smaller(state))};
        const auto step = [&](const Expr& h, const Expr& x) { return sin(operands[2] * h + x); };
        if (options_.printable || random_.one_in(2)) return scan(step, operands[0], operands[1]);
        const Step result = scan(
            [&](std::span<const Expr> h, std::span<const Expr> x) {
                return Step{{step(h[1], x[0]), h[0] * cos(x[0])}, {h[0] + h[1] * x[0]}};
            },
            {operands[0], leaf(state)}, {operands[1]}, {.reverse = random_.one_in(2)});
        return result.outputs[0] + result.states[random_.below(2)];
    }

    Random random_;
    SampleOptions options_;
    int depth_;
    Sample sample_;
    /// Each symbol, and the least value that it may have.
    std::vector<std::pair<Expr, double>> symbols_;
    std::vector<Expr> shared_;
};

}  // namespace

Expr Sample::add_symbol(const Shape& shape, DType dtype, Random& random, double low, double high) {
    const std::size_t count = values.by_name().size();
    std::string name{"abcdfghpqrstuvwxyz"[count % 18]};
    if (count >= 18) name += std::to_string(count / 18);
    Extents bound;
    for (const Dim& size : shape) bound.push_back(size.bind(sizes).value());
    values.set(name, random.tensor(bound, low, high, dtype));
    return symbol(name, shape, dtype);
}

Sample random_sample(std::uint64_t seed, const SampleOptions& options) {
    return Generator{seed, options}.sample();
}

}  // namespace teq::test
