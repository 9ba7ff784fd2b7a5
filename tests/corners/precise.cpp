#include "tests/corners/precise.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <string>

#include <teq/attribute.hpp>
#include <teq/op_table.hpp>

namespace teq::test {
namespace {

using Index = std::vector<int>;
using Operands = std::span<const Reals* const>;

int whole(const Dim& size) { return static_cast<int>(size.value()); }

Index sizes_of(const Shape& shape) {
    Index sizes;
    for (const Dim& size : shape) sizes.push_back(whole(size));
    return sizes;
}

int count_of(const Shape& shape) {
    const Index sizes = sizes_of(shape);
    return std::reduce(sizes.begin(), sizes.end(), 1, std::multiplies{});
}

// Every index of a tensor, in row-major order.
std::vector<Index> indices_of(const Shape& shape) {
    const Index sizes = sizes_of(shape);
    std::vector<Index> all(count_of(shape), Index(sizes.size()));
    for (int place = 0; place < std::ssize(all); ++place)
        for (int rest = place, axis = std::ssize(sizes) - 1; axis >= 0; rest /= sizes[axis--])
            all[place][axis] = rest % sizes[axis];
    return all;
}

// Where an index falls among a tensor's entries, with NumPy's broadcasting.
int place_of(const Index& index, const Expr& tensor) {
    int place = 0;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        const int size = whole(tensor.dim(axis));
        place = place * size + (size == 1 ? 0 : index[index.size() - tensor.rank() + axis]);
    }
    return place;
}

Real exactly(const Number& number) {
    if (!number.is_finite()) return number.to_double();
    return Real{number.numerator().to_string()} / Real{number.denominator().to_string()};
}

// Whole powers are products, which are faster and take a negative base.
Real power(const Real& base, const Real& exponent) {
    if (abs(exponent) < 100 && exponent == static_cast<int>(exponent))
        return pow(base, static_cast<int>(exponent));
    return exp(exponent * log(base));
}

Real pointwise(const Expr& node, const Reals& operands) {
    const Real &x = operands.front(), &y = operands.back();
    switch (node.op()) {
        case Op::add: return std::reduce(operands.begin(), operands.end());
        case Op::mul:
            return std::reduce(operands.begin() + 1, operands.end(), x, std::multiplies{});
        case Op::sub: return x - y;
        case Op::div: return x / y;
        case Op::neg: return -x;
        case Op::pow: return power(x, y);
        case Op::sqrt: return sqrt(x);
        case Op::exp: return exp(x);
        case Op::log: return log(x);
        case Op::sin: return sin(x);
        case Op::cos: return cos(x);
        case Op::acos: return 2 * atan2(sqrt(1 - x), sqrt(1 + x));
        case Op::atan2: return atan2(x, y);
        case Op::sinh: return (exp(x) - exp(-x)) / 2;
        case Op::cosh: return (exp(x) + exp(-x)) / 2;
        case Op::tanh: return 1 - 2 / (exp(2 * x) + 1);
        case Op::sigmoid: return 1 / (1 + exp(-x));
        case Op::erf: return precise_erf(x);
        case Op::erfc: return precise_erfc(x);
        case Op::abs: return abs(x);
        case Op::sign: return x.sign();
        case Op::maximum: return std::max(x, y);
        case Op::equal: return x == y ? 1 : 0;
        case Op::less_equal: return x <= y ? 1 : 0;
        case Op::where: return x != 0 ? operands[1] : y;
        case Op::cast: return x;
        default: throw std::logic_error{"the oracle lacks the op " + std::string{node.info().name}};
    }
}

Reals contraction(const Expr& node, Operands operands) {
    const auto& labels = node.attribute<Contraction>();
    Reals result(count_of(node.shape()));
    for (const Index& index : indices_of(labels.sizes)) {
        const auto place = [&](const Labels& own, const Expr& tensor) {
            Index part;
            for (const int label : own) part.push_back(index[label]);
            return place_of(part, tensor);
        };
        Real term = 1;
        for (std::size_t k = 0; k < operands.size(); ++k)
            term *= (*operands[k])[place(labels.inputs[k], node.operand(k))];
        result[place(labels.output, node)] += term;
    }
    return result;
}

// outer(sum(inner(x))), with the sum along the node's axes.
Reals reduction(const Expr& node, const Reals& x, Real (*inner)(const Real&),
                Real (*outer)(const Real&)) {
    const std::vector<int>& axes = node.attribute<Along>().axes;
    Reals result(count_of(node.shape()));
    auto entry = x.begin();
    for (Index index : indices_of(node.operand(0).shape())) {
        for (const int axis : std::views::reverse(axes)) index.erase(index.begin() + axis);
        result[place_of(index, node)] += inner(*entry++);
    }
    std::ranges::transform(result, result.begin(), outer);
    return result;
}

// One entry of a node whose entries can be found one at a time.
Real entry_at(const Expr& node, Operands operands, Index index) {
    const auto read = [&](std::size_t k) {
        return (*operands[k])[place_of(index, node.operand(k))];
    };
    switch (node.op()) {
        case Op::slice: {
            const auto& window = node.attribute<Window>();
            int position = whole(window.start);
            for (const std::int64_t step : window.steps) {
                position += static_cast<int>(step) * index[window.axis];
                index.erase(index.begin() + window.axis);
            }
            index.insert(index.begin() + window.axis, position);
            return read(0);
        }
        case Op::stack: {
            const int axis = node.attribute<Along>().axes.front(), part = index[axis];
            index.erase(index.begin() + axis);
            return read(part);
        }
        case Op::cumsum: {
            Real total = 0;
            for (int& k = index[node.attribute<Along>().axes.front()]; k >= 0; --k)
                total += read(0);
            return total;
        }
        default: {
            Reals arguments;
            for (std::size_t k = 0; k < operands.size(); ++k) arguments.push_back(read(k));
            return pointwise(node, arguments);
        }
    }
}

}  // namespace

Reals precise_value(const Expr& node, Operands operands) {
    switch (node.op()) {
        case Op::constant: return {exactly(node.attribute<Number>())};
        case Op::size: return {whole(node.attribute<Dim>())};
        case Op::pi: return {4 * atan(Real{1})};
        case Op::literal: {
            const std::vector<double>& values = node.attribute<Literal>().values;
            return {values.begin(), values.end()};
        }
        case Op::reshape: return *operands[0];
        case Op::einsum: return contraction(node, operands);
        case Op::norm:
            return reduction(
                node, *operands[0], [](const Real& x) { return x * x; },
                [](const Real& total) { return sqrt(total); });
        case Op::logsumexp:
            return reduction(
                node, *operands[0], [](const Real& x) { return exp(x); },
                [](const Real& total) { return log(total); });
        case Op::eigh: return precise_eigh(*operands[0], whole(node.operand(0).dim(0)));
        case Op::project: {
            // The only tuple is that of eigh.
            const auto vectors = operands[0]->begin() + whole(node.dim(0));
            if (node.attribute<Position>().value == 0) return {operands[0]->begin(), vectors};
            return {vectors, operands[0]->end()};
        }
        default: {
            Reals result;
            for (const Index& index : indices_of(node.shape()))
                result.push_back(entry_at(node, operands, index));
            return result;
        }
    }
}

}  // namespace teq::test
