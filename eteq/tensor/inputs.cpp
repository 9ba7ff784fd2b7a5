// Checks values against the inputs that they are given for, and infers named sizes from them. A
// value of shape [7, 3] for an input [2*n + 1, k] gives n = 3 and k = 3. Each axis with one open
// size is solved for it, until no more is learned. An error says where each size in it came from.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/op_table.hpp>

#include "eteq/tensor/strides.hpp"

namespace teq {
namespace {

std::string input_name(const Expr& input) {
    if (input.op() == Op::symbol) return input.attribute<Symbol>().name;
    return fmt::format("the bound {}", input.info().name);
}

std::string describe_shape(const Shape& shape) {
    return shape.empty() ? "a scalar" : to_string(shape);
}

std::string describe_mismatch(const Expr& input, const TensorView& value) {
    return fmt::format("{} is {}, but its value is {}", input_name(input),
                       describe_shape(input.shape()),
                       describe_shape({value.extents().begin(), value.extents().end()}));
}

void require_values(std::span<const Expr> inputs, std::span<const TensorView> values) {
    if (inputs.size() != values.size())
        throw ValueError{fmt::format("{} inputs need as many values, but there are {}",
                                     inputs.size(), values.size())};
    for (std::size_t i = 0; i < inputs.size(); ++i)
        if (inputs[i].shape().size() != values[i].extents().size())
            throw ValueError{describe_mismatch(inputs[i], values[i])};
}

/// The one value of `name` at which `dim`, taken to be monotonic in it, equals `extent`.
std::optional<std::int64_t> solve_size(const Dim& dim, const std::string& name,
                                       std::int64_t extent) {
    if (dim.name()) return extent;
    const auto at = [&](std::int64_t size) { return dim.bind({{name, size}}).value(); };
    const bool falls = at(1) < at(0);
    const auto is_short = [&](std::int64_t size) {
        return falls ? at(size) > extent : at(size) < extent;
    };
    constexpr std::int64_t largest = std::int64_t{1} << 40;
    std::int64_t end = 1;
    while (end < largest && is_short(end)) end *= 2;
    // The search leaves out the last size, so that it always ends within the range.
    const auto sizes = std::views::iota(std::int64_t{0}, end + 1);
    const std::int64_t size =
        *std::ranges::partition_point(sizes.begin(), sizes.end() - 1, is_short);
    if (at(size) != extent || at(size + 1) == extent) return std::nullopt;
    return size;
}

/// Finds named sizes from axes, and remembers where each came from.
class SizeSolver {
public:
    explicit SizeSolver(Sizes known) : sizes_{std::move(known)} {
        for (const auto& [name, size] : sizes_)
            if (size < 0) throw ValueError{fmt::format("the size {} = {} is negative", name, size)};
    }

    /// Solves each axis in which one size is open, and tells whether there was any.
    bool learn(const Expr& input, const TensorView& value) {
        bool learned = false;
        for (std::size_t axis = 0; axis < value.extents().size(); ++axis) {
            const Dim dim = input.shape()[axis].bind(sizes_);
            const auto open = dim.names();
            if (open.size() != 1) continue;
            if (const auto size = solve_size(dim, open.front(), value.extents()[axis])) {
                sizes_.emplace(open.front(), *size);
                sources_.emplace(open.front(), input);
                learned = true;
            }
        }
        return learned;
    }

    void require_fit(const Expr& input, const TensorView& value) const {
        for (std::size_t axis = 0; axis < value.extents().size(); ++axis) {
            const Dim& dim = input.shape()[axis];
            if (dim.bind(sizes_).literal() == value.extents()[axis]) continue;
            std::string cause = describe_mismatch(input, value);
            for (const std::string& name : dim.names()) cause += ", and " + explain(name);
            throw ValueError{cause};
        }
    }

    Sizes take() && { return std::move(sizes_); }

private:
    [[nodiscard]] std::string explain(const std::string& name) const {
        const auto size = sizes_.find(name);
        if (size == sizes_.end()) return fmt::format("no single {} follows from that", name);
        const auto source = sources_.find(name);
        return source == sources_.end() ? fmt::format("{} = {} is given", name, size->second)
                                        : fmt::format("{} = {} follows from {}", name, size->second,
                                                      input_name(source->second));
    }

    Sizes sizes_;
    std::map<std::string, Expr> sources_;
};

/// Rounding errors pass, as matrices that were computed, such as an inverse, have them.
template <class T>
void require_symmetric(const Expr& input, const TensorView& value) {
    const Extents strides = strides_of(value);
    const std::int64_t n = value.extents()[0];
    const double tolerance = std::sqrt(std::same_as<T, float> || input.dtype() == DType::f32
                                           ? std::numeric_limits<float>::epsilon()
                                           : std::numeric_limits<double>::epsilon());
    const auto at = [&](std::int64_t i, std::int64_t j) -> double {
        return static_cast<const T*>(value.data())[i * strides[0] + j * strides[1]];
    };
    for (std::int64_t i = 0; i < n; ++i) {
        for (std::int64_t j = i + 1; j < n; ++j) {
            if (at(i, j) == at(j, i) || (std::isnan(at(i, j)) && std::isnan(at(j, i)))) continue;
            const double scale = std::max(std::min(std::abs(at(i, j)), std::abs(at(j, i))),
                                          std::sqrt(std::abs(at(i, i) * at(j, j))));
            if (std::abs(at(i, j) - at(j, i)) <= tolerance * scale) continue;
            throw ValueError{fmt::format(
                "{0} is declared symmetric, but {0}[{1}, {2}] = {3} and {0}[{2}, {1}] = {4}",
                input_name(input), i, j, at(i, j), at(j, i))};
        }
    }
}

void require_content(const Expr& input, const TensorView& value) {
    if (input.dtype() == DType::i64 && is_real(value.dtype()))
        for (const double number : to_tensor(value).values())
            if (number != std::trunc(number) || std::isinf(number))
                throw ValueError{fmt::format("{} holds integers, but its value has {}",
                                             input_name(input), number)};
    if (input.op() != Op::symbol || !input.attribute<Symbol>().symmetric) return;
    if (value.dtype() == DType::f32)
        require_symmetric<float>(input, value);
    else if (value.dtype() == DType::f64)
        require_symmetric<double>(input, value);
    else
        require_symmetric<double>(input, to_tensor(value).cast(DType::f64));
}

}  // namespace

Sizes infer_sizes(std::span<const Expr> inputs, std::span<const TensorView> values, Sizes known) {
    require_values(inputs, values);
    SizeSolver solver{std::move(known)};
    for (bool learned = true; learned;) {
        learned = false;
        for (std::size_t i = 0; i < inputs.size(); ++i)
            if (solver.learn(inputs[i], values[i])) learned = true;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        solver.require_fit(inputs[i], values[i]);
        require_content(inputs[i], values[i]);
    }
    return std::move(solver).take();
}

Sizes infer_sizes(std::span<const Expr> inputs, const Bindings& bindings, Sizes known) {
    std::vector<TensorView> values;
    std::vector<std::string> missing;
    for (const Expr& input : inputs) {
        if (const Tensor* value = bindings.find(input))
            values.emplace_back(*value);
        else
            missing.push_back(input_name(input));
    }
    std::ranges::sort(missing);
    if (!missing.empty())
        throw ValueError{fmt::format("no value is given for {}", fmt::join(missing, ", "))};
    return infer_sizes(inputs, values, std::move(known));
}

DType untyped_dtype(std::span<const Expr> inputs) {
    const auto has = [&](DType dtype) {
        return std::ranges::find(inputs, dtype, &Expr::dtype) != inputs.end();
    };
    return has(DType::f32) && !has(DType::f64) ? DType::f32 : DType::f64;
}

}  // namespace teq
