// Puts scalars in order, and deals them out to kernels. Each is computed in the last round that is
// early enough, and just before its first use, so that few are waiting in registers at a time.
// Calls such as sin(a) and sin(b) come first and side by side, so that they can share one vector.

#include "eteq/compiler/scalarize/bundles.hpp"

#include <limits>
#include <map>

#include "teq/ir/lists.hpp"

namespace teq::compiler {
namespace {

/// Compilers take more than linear time over one long run of operations.
constexpr std::size_t max_bundle = 3000;
constexpr int never = std::numeric_limits<int>::max();

class Bundler {
public:
    explicit Bundler(const Scalarized& graph)
        : scalars_{graph.scalars}, rounds_(scalars_.size(), never), homes_(scalars_.size(), none) {
        for (const StoredEntry& store : graph.stores) {
            const int round = graph.nodes[store.node].round;
            stages_[{round, store.batch}].stores.push_back(store);
            need(store.value, round);
        }
        for (ScalarId id = scalars_.size(); id-- > 0;)
            if (rounds_[id] != never)
                for (const ScalarId operand : scalars_[id].operands) need(operand, rounds_[id]);

        std::vector<int> depths(scalars_.size());
        for (ScalarId id = 0; id < scalars_.size(); ++id) {
            const Scalar& scalar = scalars_[id];
            if (rounds_[id] == never || scalar.is_leaf()) continue;
            for (const ScalarId operand : scalar.operands)
                depths[id] = std::max(depths[id], depths[operand]);
            Stage& stage = stages_[{rounds_[id], scalar.batch}];
            stage.all.push_back(id);
            if (scalar.is_function() && scalar.batch == none)
                stage.calls[{depths[id]++, scalar.op->place}].push_back(id);
        }
    }

    std::vector<Bundle> run() && {
        for (const auto& [key, stage] : stages_) {
            bundles_.push_back({key.first, key.second});
            for (const auto& [kind, calls] : stage.calls)
                for (std::span rest{calls}; !rest.empty();) {
                    const auto some = rest.first(std::min<std::size_t>(rest.size(), 64));
                    for (const ScalarId call : some)
                        for (const ScalarId operand : scalars_[call].operands) place(operand);
                    for (const ScalarId call : some) place(call);
                    rest = rest.subspan(some.size());
                }
            for (const StoredEntry& store : stage.stores) {
                place(store.value);
                make_room();
                use(store.value);
                bundles_.back().stores.push_back(store);
            }
            for (const ScalarId id : stage.all) place(id);
        }
        for (Bundle& bundle : bundles_) sort_distinct(bundle.passed_on);
        return std::move(bundles_);
    }

private:
    /// The work of one batch in one round.
    struct Stage {
        std::vector<StoredEntry> stores;
        std::vector<ScalarId> all;
        /// By the number of calls that come before them, and by their op.
        std::map<std::pair<int, int>, std::vector<ScalarId>> calls;
    };

    void need(ScalarId id, int round) { rounds_[id] = std::min(rounds_[id], round); }

    void make_room() {
        const Bundle& last = bundles_.back();
        if (std::max(last.scalars.size(), 2 * last.stores.size()) >= max_bundle)
            bundles_.push_back({last.round, last.batch});
    }

    void use(ScalarId id) {
        if (homes_[id] != none && homes_[id] + 1 != std::ssize(bundles_))
            bundles_[homes_[id]].passed_on.push_back(id);
    }

    /// Adds a scalar after its operands, unless it is there already.
    void place(ScalarId root) {
        const auto is_missing = [&](ScalarId id) {
            return homes_[id] == none && !scalars_[id].is_leaf();
        };
        if (is_missing(root)) waiting_.push_back(root);
        while (!waiting_.empty()) {
            const ScalarId id = waiting_.back();
            const auto& operands = scalars_[id].operands;
            if (const auto next = std::ranges::find_if(operands, is_missing);
                next != operands.end()) {
                waiting_.push_back(*next);
                continue;
            }
            waiting_.pop_back();
            make_room();
            homes_[id] = static_cast<int>(bundles_.size()) - 1;
            bundles_.back().scalars.push_back(id);
            for (const ScalarId operand : operands) use(operand);
        }
    }

    const ScalarGraph& scalars_;
    std::vector<int> rounds_;
    /// For each scalar, the bundle that computes it.
    std::vector<int> homes_;
    std::map<std::pair<int, Batch>, Stage> stages_;
    std::vector<Bundle> bundles_;
    std::vector<ScalarId> waiting_;
};

}  // namespace

std::vector<Bundle> make_bundles(const Scalarized& graph) { return Bundler{graph}.run(); }

}  // namespace teq::compiler
