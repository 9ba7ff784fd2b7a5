#pragma once

#include "eteq/compiler/lower/fusion.hpp"
#include "eteq/compiler/scalarize/bundles.hpp"

namespace teq::compiler {

/// Turns the bundles of one graph into kernels, in their order.
class BundleLowering {
public:
    /// `places` says where each stored node is.
    BundleLowering(Plan& plan, const Graph& graph, const Scalarized& scalarized,
                   const std::vector<Access>& places)
        : plan_{plan},
          graph_{graph},
          scalarized_{scalarized},
          places_{places},
          operations_(scalarized.scalars.size(), none) {}

    Kernel lower(const Bundle& bundle, Fusion fusion);

private:
    OperationId operation_for(ScalarId id, Fusion& fusion, const Affine& row);

    Plan& plan_;
    const Graph& graph_;
    const Scalarized& scalarized_;
    const std::vector<Access>& places_;
    /// For each scalar, its operation in the current kernel, and the scalars that have one.
    std::vector<OperationId> operations_;
    std::vector<ScalarId> made_;
    /// Where a bundle has left a scalar, in row 0 if it has rows.
    boost::unordered_flat_map<ScalarId, Access> passed_;
};

}  // namespace teq::compiler
