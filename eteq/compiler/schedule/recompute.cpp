// Computes a large, cheap operand once for each product that reads it. With D = p[:, None] - p,
// D @ V and D @ W then each have their own D. That looks like more work, but blocking can now
// shrink each copy to a few rows, where a shared D would have to go through main memory.

#include <map>

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

/// Whether a kernel spreads small operands over a large result, as x[:, None] - y does, for less
/// than it would cost to fetch that result from memory.
bool is_cheap_and_wide(const Plan& plan, const Kernel& kernel) {
    constexpr double max_cost = 4;
    constexpr std::int64_t least_spread = 8;
    const Buffer& buffer = plan.buffers[kernel.output.buffer];
    return buffer.kind == Buffer::Kind::scratch && !kernel.accumulates &&
           kernel.points() == buffer.size() && !kernel.has_reduction() &&
           static_cast<double>(buffer.bytes()) > 16 * second_level_bytes &&
           kernel.point_cost() <= max_cost && !kernel.loads().empty() &&
           std::ranges::all_of(kernel.loads(), [&](const Access* load) {
               return kernel.reach(*load) * least_spread <= kernel.points();
           });
}

class Recomputer {
public:
    explicit Recomputer(Plan& plan) : plan_{plan} {}

    void run() {
        std::vector<Step> done;
        done.reserve(plan_.steps.size());
        for (Step& step : plan_.steps) {
            auto* kernel = std::get_if<Kernel>(&step);
            if (kernel != nullptr && kernel->is_product())
                for (Term& term : kernel->terms)
                    if (auto copy = own_copy(term)) done.emplace_back(std::move(*copy));
            step.for_each_access([this](const Access& access, bool writes) {
                if (writes) makers_.erase(access.buffer);
            });
            if (kernel != nullptr && is_cheap_and_wide(plan_, *kernel))
                makers_.emplace(kernel->output.buffer, Maker{*kernel});
            done.push_back(std::move(step));
        }
        plan_.steps = std::move(done);
    }

private:
    struct Maker {
        Kernel kernel;
        bool taken = false;
    };

    /// The first product keeps the buffer. A later one's load is turned to a new buffer, whose
    /// kernel is returned.
    std::optional<Kernel> own_copy(Term& load) {
        const auto maker = makers_.find(load.access.buffer);
        if (maker == makers_.end() || !std::exchange(maker->second.taken, true))
            return std::nullopt;
        Kernel copy = maker->second.kernel;
        plan_.buffers.push_back(plan_.buffers[load.access.buffer]);
        load.access.buffer = copy.output.buffer = static_cast<BufferId>(plan_.buffers.size()) - 1;
        return copy;
    }

    Plan& plan_;
    std::map<BufferId, Maker> makers_;
};

}  // namespace

void recompute_operands(Plan& plan) { Recomputer{plan}.run(); }

}  // namespace teq::compiler
