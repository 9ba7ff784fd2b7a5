// Writes one kernel as nested loops around a register tile, with the totals of a sum in registers.
// A loop is split where a condition on its counter changes, so that none is tested at run time.
// concat([[0], x[1:] - x[:-1]]) thus becomes a store of 0 and a loop over the 99 differences.

#include "eteq/compiler/emit/loop_nest.hpp"

#include <bit>
#include <ranges>

#include "eteq/compiler/emit/kernel_body.hpp"
#include "eteq/compiler/schedule/tile.hpp"

namespace teq::compiler {
namespace {

/// Joins two axes into one if every index treats them as one, as a dense matrix does its rows and
/// columns.
void merge_axes(const Plan& plan, Kernel& kernel) {
    const auto mergeable = [&](const Axis& outer, const Axis& inner) {
        const auto runs_on = [&](const Affine& index) {
            return index.coefficient(outer.variable) ==
                   inner.size * index.coefficient(inner.variable);
        };
        return outer.variable != inner.variable && outer.variable != kernel.vector_axis &&
               runs_on(plan.address(kernel.output)) &&
               std::ranges::all_of(kernel.formula, [&](const Operation& operation) {
                   return operation.is_load() ? runs_on(plan.address(operation.access))
                                              : runs_on(operation.affine);
               });
    };
    for (std::size_t k = 0; k < kernel.axes.size();) {
        const auto outer = std::ranges::find_if(
            kernel.axes, [&](const Axis& axis) { return mergeable(axis, kernel.axes[k]); });
        if (outer == kernel.axes.end()) {
            ++k;
            continue;
        }
        kernel.axes[k].size *= outer->size;
        kernel.substitute(outer->variable, 0);
        kernel.axes.erase(outer);
        k = 0;
    }
}

/// A long f32 sum adds in f32 for runs of this many steps, and adds up the runs in f64.
constexpr std::int64_t short_run = 256;

/// One loop of the nest. It is cut where conditions change, so that none is tested at run time.
struct Level {
    Axis axis;
    std::int64_t step;
    std::vector<std::int64_t> ends;
    /// If not 0, the totals are carried over into f64 after so many iterations.
    std::int64_t run = 0;
};

class Nest {
public:
    Nest(const Plan& plan, const Kernel& kernel, bool unrolled, Scope& scope, Builder& builder)
        : plan_{plan},
          kernel_{kernel},
          unrolled_{unrolled},
          scope_{scope},
          builder_{builder},
          tile_{choose_tile(kernel, plan.target)} {
        std::vector<Axis> axes = kernel.axes;
        std::ranges::sort(axes, {}, [&](const Axis& axis) { return rank_of(axis.variable); });
        constexpr std::size_t max_pieces = 48;
        std::size_t pieces = 1;
        for (const Axis& axis : std::views::reverse(axes)) {
            Level level{axis, step_of(axis.variable), kernel.breaks(axis)};
            if (pieces * (level.ends.size() + 1) > max_pieces) level.ends.clear();
            level.ends.push_back(axis.size);
            pieces *= level.ends.size();
            auto& levels = kernel.reduces(axis.variable) ? reduced_ : parallel_;
            levels.insert(levels.begin(), std::move(level));
        }
        if (kernel.combine == Op::add && total_dtype_ == DType::f32) plan_long_sum();
    }

    void emit() {
        descend(parallel_, [this] {
            if (reduced_.empty())
                map_tile();
            else
                reduce_tile();
        });
    }

private:
    void plan_long_sum() {
        const auto iterations = [](const Level& level) { return level.axis.size / level.step; };
        std::int64_t steps = 1;
        for (const Level& level : reduced_) steps *= std::max<std::int64_t>(iterations(level), 1);
        if (steps <= max_f32_terms) return;
        // Without vectors, adding in f64 throughout costs nothing more.
        if (tile_.lanes == 1) {
            total_dtype_ = DType::f64;
            return;
        }
        steps = 1;
        for (Level& level : std::views::reverse(reduced_)) {
            if (steps * iterations(level) > short_run) {
                level.run = short_run / steps;
                return;
            }
            steps *= std::max<std::int64_t>(iterations(level), 1);
        }
    }

    /// Outer loops sort first: those with the longer strides, and the tile's own axes last.
    [[nodiscard]] std::tuple<int, std::int64_t, Variable> rank_of(Variable axis) const {
        // In a product the rows are innermost, so one panel of the other operand stays in cache.
        const bool rows_innermost = kernel_.is_product();
        const int tier = axis == kernel_.vector_axis ? 2
                         : axis == tile_.row_axis    ? (rows_innermost ? 3 : 1)
                                                     : 0;
        return {tier, -plan_.leading_stride(kernel_, axis), axis};
    }

    /// Whether writing a point twice would go wrong. A loop's state is read from one row of a
    /// buffer and written to another, which does not count.
    [[nodiscard]] bool reads_own_output() const {
        const Access& output = kernel_.output;
        return kernel_.accumulates || std::ranges::any_of(kernel_.loads(), [&](const Access* load) {
                   return plan_.storage(load->buffer) == plan_.storage(output.buffer) &&
                          plan_.address(*load) == plan_.address(output);
               });
    }

    [[nodiscard]] std::int64_t step_of(Variable axis) const {
        if (axis == kernel_.vector_axis) return std::int64_t{tile_.lanes} * tile_.vectors;
        return axis == tile_.row_axis ? tile_.rows : 1;
    }

    void descend(std::span<const Level> levels, const std::function<void()>& innermost) {
        if (levels.empty()) {
            innermost();
            return;
        }
        const Level& level = levels.front();
        const Variable variable = level.axis.variable;
        const auto enter = [&](const Affine& start, std::int64_t extent, Interval interval) {
            if (start.is_constant()) interval = {start.offset(), start.offset() + extent - 1};
            if (variable == kernel_.vector_axis && overlaps_)
                interval.first = std::min(interval.first, interval.last + 1 - tile_.lanes);
            scope_[variable] = {start, interval};
            if (variable == kernel_.vector_axis) width_ = static_cast<int>(extent);
            if (variable == tile_.row_axis) rows_ = static_cast<int>(extent);
            descend(levels.subspan(1), innermost);
        };
        const bool reduces = kernel_.reduces(variable);
        constexpr std::int64_t max_written_out = 192;
        const std::int64_t per_step = std::ssize(kernel_.formula) * tile_.rows * tile_.vectors;
        const bool is_short_sum = reduces && levels.size() == 1 && plan_.target.unrolls &&
                                  level.axis.size / level.step * per_step <= max_written_out;
        for (std::int64_t begin = 0; const std::int64_t end : level.ends) {
            if (variable == kernel_.vector_axis)
                overlaps_ = !reduces && !reads_own_output() && end - begin >= tile_.lanes;
            const std::int64_t count = (end - begin) / level.step;
            const std::int64_t rest = begin + count * level.step;
            const auto iteration = [&](const Affine& k) {
                enter(k * level.step + begin, level.step, {begin, rest - 1});
            };
            if (unrolled_ || is_short_sum || count <= 1)
                for (std::int64_t k = 0; k < count; ++k) iteration(k);
            else if (level.run > 0)
                loop_in_runs(count, level.run, iteration);
            else if (reduces && levels.size() == 1 && level.step == 1 && !kernel_.support.empty())
                loop_over_support(variable, begin, end,
                                  [&](const Affine& k) { iteration(k - begin); });
            else
                builder_.kernel_loop(count, reduces ? none : plan_.storage(kernel_.output.buffer),
                                     iteration);
            if (rest < end) enter(rest, end - rest, {});
            begin = end;
        }
    }

    void loop_in_runs(std::int64_t count, std::int64_t run, const Builder::Body& body) {
        builder_.kernel_loop((count + run - 1) / run, none, [&](const Affine& k) {
            const ValueId end = builder_.combine(Op::minimum, builder_.position((k + 1) * run),
                                                 builder_.position(count));
            builder_.kernel_loop(builder_.position(k * run), end, none, body);
            carry_over();
        });
    }

    void carry_over() {
        for (const auto& [total, wide] : wide_totals_) {
            const ValueId run = builder_.convert(builder_.read(total), DType::f64);
            builder_.assign(wide, builder_.combine(Op::add, builder_.read(wide), run));
            builder_.assign(total, identity(builder_[run].lanes));
        }
    }

    /// The innermost loop of a sum, over just the stretch where the tile meets the support.
    void loop_over_support(Variable axis, std::int64_t first, std::int64_t end,
                           const Builder::Body& body) {
        ValueId from = builder_.position(first);
        ValueId to = builder_.position(end);
        for (const OperationId condition : kernel_.support) {
            const Affine& margin = kernel_.formula[condition].affine;
            const std::int64_t along = margin.coefficient(kernel_.vector_axis);
            const Affine greatest =
                in_scope(margin.with(axis, 0), scope_) +
                std::max(along * std::min(width_ - tile_.lanes, 0), along * (width_ - 1)) +
                std::max<std::int64_t>(margin.coefficient(tile_.row_axis), 0) * (rows_ - 1);
            const std::int64_t slope = margin.coefficient(axis);
            if (slope == 1)
                from = builder_.combine(Op::maximum, from, builder_.position(greatest * -1));
            if (slope == 0 || slope == -1)
                to = builder_.combine(Op::minimum, to,
                                      builder_.position((greatest + 1) * (slope == 0 ? end : 1)));
        }
        builder_.kernel_loop(from, to, none, body);
    }

    /// Calls visit(point, row, vector) for each vector of the current tile, or of its first `width`
    /// lanes.
    template <class Visit>
    void for_each_point(int width, const Visit& visit) {
        const auto shift = [&](Variable axis, std::int64_t by) {
            if (axis != none) scope_[axis].value.add(by, 1);
        };
        for (int row = 0; row < rows_; ++row)
            for (int first = 0; first < width; first += tile_.lanes) {
                shift(tile_.row_axis, row);
                const int lanes = lanes_at(first, width);
                const int start = std::min(first, width - lanes);
                shift(kernel_.vector_axis, start);
                KernelBody point{plan_, kernel_, scope_, builder_, lanes};
                visit(point, row, first / tile_.lanes);
                shift(tile_.row_axis, -row);
                shift(kernel_.vector_axis, -start);
            }
    }

    [[nodiscard]] int lanes_at(int first, int width) const {
        return overlaps_ ? tile_.lanes : std::min(tile_.lanes, width - first);
    }

    void map_tile() {
        std::vector<ValueId> values;
        for_each_point(width_,
                       [&](KernelBody& point, int, int) { values.push_back(point.value()); });
        auto value = values.begin();
        for_each_point(width_, [&](KernelBody& point, int, int) { point.write(*value++); });
    }

    [[nodiscard]] ValueId identity(int lanes) const {
        return builder_.constant(identity_of(kernel_.combine, total_dtype_), total_dtype_, lanes);
    }

    [[nodiscard]] ValueId padded(ValueId value, int lanes) const {
        const int missing = lanes - builder_[value].lanes;
        return missing == 0 ? value : builder_.join({value, identity(missing)});
    }

    void reduce_tile() {
        const bool across_lanes =
            kernel_.vector_axis != none && kernel_.reduces(kernel_.vector_axis);
        const int width = across_lanes ? tile_.lanes * tile_.vectors : width_;
        std::vector<std::vector<int>> totals(rows_);
        for (auto& row : totals)
            for (int first = 0; first < width; first += tile_.lanes)
                row.push_back(builder_.declare(identity(lanes_at(first, width))));
        wide_totals_.clear();
        if (std::ranges::any_of(reduced_, &Level::run))
            for (const int total : std::views::join(totals))
                wide_totals_.emplace_back(
                    total, builder_.declare(builder_.convert(builder_.read(total), DType::f64)));

        descend(reduced_, [&] {
            for_each_point(width_, [&](KernelBody& point, int row, int vector) {
                const ValueId value = builder_.convert(point.value(), total_dtype_);
                const ValueId total = builder_.read(totals[row][vector]);
                builder_.assign(
                    totals[row][vector],
                    builder_.combine(kernel_.combine, total, padded(value, builder_[total].lanes)));
            });
        });
        carry_over();
        for (const auto& [total, wide] : wide_totals_)
            builder_.assign(total, builder_.convert(builder_.read(wide), total_dtype_));

        for_each_point(across_lanes ? 1 : width, [&](KernelBody& point, int row, int vector) {
            point.write(across_lanes ? combine_lanes(totals[row])
                                     : builder_.read(totals[row][vector]));
        });
    }

    ValueId combine_lanes(const std::vector<int>& totals) {
        ValueId total = identity(tile_.lanes);
        for (const int local : totals)
            total = builder_.combine(kernel_.combine, total, builder_.read(local));
        const int lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(tile_.lanes)));
        return builder_.combine_lanes(kernel_.combine, padded(total, lanes));
    }

    const Plan& plan_;
    const Kernel& kernel_;
    bool unrolled_;
    Scope& scope_;
    Builder& builder_;
    Tile tile_;
    DType total_dtype_ = kernel_.formula[kernel_.value].dtype;
    /// For a long sum, each local that holds a total, and the f64 one that it is carried over to.
    std::vector<std::pair<int, int>> wide_totals_;
    std::vector<Level> parallel_;
    std::vector<Level> reduced_;
    /// The current tile, which is smaller than `tile_` at the end of an axis.
    int width_ = 1;
    int rows_ = 1;
    /// Whether the last vector is whole, and does some points again, rather than short.
    bool overlaps_ = false;
};

}  // namespace

void emit_kernel(const Plan& plan, Kernel kernel, bool unrolled, Scope& scope, Builder& builder) {
    if (kernel.points() == 0) return;
    if (kernel.sparse_factor != none && emit_sparse_sum(plan, kernel, scope, builder)) return;
    if (unrolled)
        kernel.vector_axis = none;
    else
        merge_axes(plan, kernel);
    Nest{plan, kernel, unrolled, scope, builder}.emit();
}

}  // namespace teq::compiler
