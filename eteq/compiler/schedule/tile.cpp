// Chooses a kernel's register tile: how many rows and vectors one step of its loops works on. A
// product with a tile of 4 rows by 3 vectors loads 7 values for 12 multiplications, where single
// points would load 24. Each shape that fits the registers is tried against a model of the cycles.

#include "eteq/compiler/schedule/tile.hpp"

#include <bit>
#include <limits>

namespace teq::compiler {
namespace {

std::int64_t rounded_up_quotient(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The cycles that one step of a reduction takes on a tile: the slowest of the arithmetic, the
/// loads, fetching vectors from the second cache, and the wait for the previous step's sums.
double step_cycles(const Kernel& kernel, Variable row_axis, std::int64_t rows,
                   std::int64_t vectors) {
    constexpr double latency = 4.5;
    double loads = 0;
    double fetching = 0;
    for (const Access* load : kernel.loads()) {
        const auto count = static_cast<double>(kernel.moves(*load, row_axis) ? rows : 1);
        const bool is_vector = kernel.moves(*load, kernel.vector_axis);
        loads += is_vector ? count * static_cast<double>(vectors) : count;
        fetching += is_vector ? 1.5 * count * static_cast<double>(vectors) : 0;
    }
    const double arithmetic =
        std::max(kernel.point_cost() - 1, 1.0) * static_cast<double>(rows * vectors);
    return std::max({arithmetic / 2, loads / 2, fetching, latency}) + loads / 16 + 0.25;
}

/// The sum of `cycles(piece)` over the pieces that cut `size` into `step`s and a remainder.
template <class Cycles>
double over_pieces(std::int64_t size, std::int64_t step, const Cycles& cycles) {
    const std::int64_t whole = size / step;
    return static_cast<double>(whole) * cycles(step) + (size % step == 0 ? 0 : cycles(size % step));
}

}  // namespace

int lanes_of(const Kernel& kernel, const Target& target) {
    const auto has = [&](DType dtype) {
        return std::ranges::any_of(kernel.formula,
                                   [&](const Operation& operation) {
                                       return operation.dtype == dtype &&
                                              operation.kind != Operation::Kind::constant;
                                   }) ||
               kernel.formula[kernel.value].dtype == dtype;
    };
    return std::max(target.vector_bytes / (has(DType::f32) && !has(DType::f64) ? 4 : 8), 1);
}

Tile choose_tile(const Kernel& kernel, const Target& target) {
    if (kernel.vector_axis == none) return {};
    const std::int64_t length = kernel.size_of(kernel.vector_axis);
    Tile best{static_cast<int>(std::min<std::int64_t>(lanes_of(kernel, target), length))};
    const std::int64_t all_vectors = rounded_up_quotient(length, best.lanes);
    // The code of one tile, and with it the time to compile it, is bounded.
    constexpr double code_budget = 96;
    const int most = std::clamp(static_cast<int>(code_budget / kernel.point_cost()), 1,
                                target.vector_registers * 3 / 4);
    // An inline function is one long chain. Those of a wide vector's parts are interleaved.
    const int wide =
        best.lanes * static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(most, 4))));
    const auto is_inline = [](const Operation& operation) {
        return operation.op != nullptr &&
               (operation.op->op == Op::exp || operation.op->op == Op::tanh);
    };
    if (wide > best.lanes && std::ranges::any_of(kernel.formula, is_inline) &&
        (length >= 16 * std::int64_t{wide} || length % wide == 0))
        return {wide};
    if (!kernel.has_reduction()) {
        best.vectors = std::min(most, all_vectors <= 4 ? 4 : 2);
        return best;
    }

    double least = std::numeric_limits<double>::infinity();
    const bool sums_across_lanes = kernel.reduces(kernel.vector_axis);
    const auto consider = [&](const Axis& row_axis, int rows, int vectors) {
        double cycles = over_pieces(row_axis.size, rows, [&](std::int64_t some_rows) {
            return over_pieces(all_vectors, vectors, [&](std::int64_t some_vectors) {
                return step_cycles(kernel, row_axis.variable, some_rows, some_vectors);
            });
        });
        cycles /= static_cast<double>(row_axis.size);
        if (sums_across_lanes) cycles += vectors;
        // Each remainder is a second copy of the code.
        if (all_vectors % vectors != 0) cycles *= 1.03;
        if (row_axis.size % rows != 0) cycles *= 1.01;
        if (cycles < least * 0.995) {
            least = cycles;
            best = {best.lanes, vectors, row_axis.variable, rows};
        }
    };
    // A term that is more than one product needs a register of its own.
    const int free_registers = target.vector_registers - (kernel.point_cost() > 2 ? 1 : 0);
    std::vector<Axis> row_axes{{none, 1}};
    for (const Axis& axis : kernel.axes)
        if (axis.variable != kernel.vector_axis && !kernel.reduces(axis.variable))
            row_axes.insert(row_axes.begin() + 1, axis);
    for (const Axis& row_axis : row_axes)
        for (int rows = 1; rows <= std::min<std::int64_t>(row_axis.size, 8); ++rows)
            for (int vectors = 1;
                 vectors <= std::min<std::int64_t>(all_vectors, 8) && rows * vectors <= most;
                 ++vectors)
                if (rows == 1 || (rows + 1) * vectors < free_registers)
                    consider(row_axis, rows, vectors);
    return best;
}

bool is_tiny(const Kernel& kernel) {
    constexpr std::int64_t max_axis = 8;
    constexpr std::int64_t max_operations = 8000;
    return kernel.points() <= 512 &&
           kernel.points() * std::ssize(kernel.formula) <= max_operations &&
           std::ranges::all_of(kernel.axes, [](const Axis& axis) { return axis.size <= max_axis; });
}

}  // namespace teq::compiler
