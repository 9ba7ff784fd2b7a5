#pragma once

#include "eteq/compiler/scalarize/scalarized.hpp"

namespace teq::compiler {

/// The scalars that one kernel computes, in order, and what it stores of them. Leaves are not
/// listed, since each kernel makes those that it needs.
struct Bundle {
    int round;
    Batch batch;
    std::vector<ScalarId> scalars{};
    std::vector<StoredEntry> stores{};
    /// The scalars that later bundles use.
    std::vector<ScalarId> passed_on{};
};

/// All scalars that some store needs, in the order of their rounds.
std::vector<Bundle> make_bundles(const Scalarized& graph);

}  // namespace teq::compiler
