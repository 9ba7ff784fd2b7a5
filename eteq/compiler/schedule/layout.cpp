// Chooses the axis along which each kernel runs in vectors, and lays out its result with that axis
// innermost. An operand that is read often, but lies across the vectors, is transposed first.
// A @ B.T becomes
//
//     for i1 < 64, i2 < 64 in vectors:
//       t3[i1, i2] = B[i2, i1]
//     for i0 < 64, i1 < 64, i2 < 64 in vectors:
//       out0[i0, i2] = sum(A[i0, i1] * t3[i1, i2])

#include <limits>
#include <map>

#include "eteq/compiler/schedule/passes.hpp"
#include "eteq/compiler/schedule/tile.hpp"
#include "eteq/compiler/schedule/vector_axis.hpp"
#include "teq/builders/labels.hpp"

namespace teq::compiler {
namespace {

/// The first kernel that writes a buffer lays it out, counting the cost to its readers too.
class LayoutChooser {
public:
    explicit LayoutChooser(Plan& plan) : plan_{plan} {}

    void run() {
        for_each_kernel(plan_.steps, 1, [this](Kernel& kernel, double runs) {
            for (const Access* load : kernel.loads()) {
                auto& readers = readers_[load->buffer];
                constexpr std::size_t max_heeded = 8;
                if (readers.size() < max_heeded &&
                    (readers.empty() || readers.back().first != &kernel))
                    readers.emplace_back(&kernel, runs);
            }
        });
        for_each_kernel(plan_.steps, 1, [this](Kernel& kernel, double runs) {
            if (!is_fill(kernel)) choose(kernel, runs);
        });
        lay_out_row_major(plan_);
        for_each_kernel(plan_.steps, 1, [this](Kernel& kernel, double) {
            if (is_fill(kernel)) kernel.vector_axis = best_axis(plan_, kernel);
        });
        transpose_operands(plan_.steps);
    }

private:
    /// Calls visit(kernel, how often it runs) for the kernels that have axes.
    template <class Visit>
    static void for_each_kernel(std::vector<Step>& steps, double runs, const Visit& visit) {
        for (Step& step : steps) {
            if (auto* repeat = std::get_if<Repeat>(&step))
                for_each_kernel(repeat->steps, runs * static_cast<double>(repeat->count), visit);
            if (auto* kernel = std::get_if<Kernel>(&step);
                kernel != nullptr && !kernel->axes.empty())
                visit(*kernel, runs);
        }
    }

    static bool is_fill(const Kernel& kernel) {
        return std::ranges::all_of(kernel.terms, [](const Term& term) {
            return term.kind == Term::Kind::constant || term.kind == Term::Kind::convert;
        });
    }

    void choose(Kernel& kernel, double runs) {
        for (const Access* load : kernel.loads())
            if (plan_.is_free(*load)) plan_.buffers[load->buffer].lay_out_row_major();
        if (!plan_.is_free(kernel.output)) {
            kernel.vector_axis = best_axis(plan_, kernel);
            return;
        }
        Buffer& buffer = plan_.buffers[kernel.output.buffer];
        double least = std::numeric_limits<double>::infinity();
        for (const Axis& axis : kernel.axes) {
            buffer.lay_out(order_for(kernel, axis.variable));
            double cost = runs * cost_along(plan_, kernel, axis);
            for (const auto& [reader, reader_runs] : readers_[kernel.output.buffer]) {
                const Variable best = best_axis(plan_, *reader);
                cost += reader_runs * cost_along(plan_, *reader, {best, reader->size_of(best)});
            }
            // A later axis, and so the natural layout, is given up only for a clear gain.
            if (cost <= least * 1.02)
                std::tie(least, kernel.vector_axis) = std::pair{cost, axis.variable};
        }
        buffer.lay_out(order_for(kernel, kernel.vector_axis));
    }

    /// The vector axis goes innermost. The other dimensions follow an operand that has them all.
    [[nodiscard]] std::vector<int> order_for(const Kernel& kernel, Variable vector_axis) const {
        const Access& output = kernel.output;
        const auto loads = kernel.loads();
        const auto model = std::ranges::find_if(
            loads, [&](const Access* load) { return kernel.reach(*load) == kernel.points(); });
        std::vector<int> order = detail::consecutive(static_cast<int>(output.index.size()));
        std::ranges::sort(order, {}, [&](int dimension) {
            std::int64_t spacing = 0;
            for (const Axis& axis : kernel.axes)
                if (output.index[dimension].coefficient(axis.variable) != 0)
                    spacing =
                        std::max(spacing, model == loads.end()
                                              ? 1
                                              : std::abs(plan_.stride(**model, axis.variable)) + 1);
            return std::tuple{output.index[dimension].coefficient(vector_axis) == 1, spacing != 0,
                              -spacing, dimension};
        });
        return order;
    }

    /// An operand that lies across the vectors and is read many times is first copied to lie along
    /// them.
    void transpose_operands(std::vector<Step>& steps) {
        std::vector<Step> done;
        done.reserve(steps.size());
        for (Step& step : steps) {
            if (auto* repeat = std::get_if<Repeat>(&step)) transpose_operands(repeat->steps);
            if (auto* kernel = std::get_if<Kernel>(&step);
                kernel != nullptr && !is_tiny(*kernel) && kernel->points() > 0)
                for (Term& term : kernel->terms)
                    if (can_pack(*kernel, term) &&
                        is_scattered(plan_, *kernel, term.access, kernel->vector_axis))
                        done.emplace_back(pack(plan_, *kernel, term, kernel->vector_axis));
            done.push_back(std::move(step));
        }
        steps = std::move(done);
    }

    Plan& plan_;
    std::map<BufferId, std::vector<std::pair<const Kernel*, double>>> readers_;
};

}  // namespace

void choose_layouts(Plan& plan) { LayoutChooser{plan}.run(); }

void lay_out_row_major(Plan& plan) {
    for (Buffer& buffer : plan.buffers)
        if (buffer.strides.empty()) buffer.lay_out_row_major();
}

}  // namespace teq::compiler
