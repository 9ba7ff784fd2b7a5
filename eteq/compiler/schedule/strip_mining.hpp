#pragma once

#include <map>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

/// Kernels that each have one axis cut into blocks, and that run together block by block.
struct StripMined {
    std::vector<std::pair<Kernel, Variable>> members;
    /// The buffers that only the members use, block by block, with the dimension that shrinks,
    /// if any. A member whose axis is none runs whole in each block.
    std::map<BufferId, int> private_buffers{};

    /// The loop over `count` blocks of `block` points, from `start` on along the axes.
    /// `fresh` receives the block-sized buffers that replace the private ones.
    Repeat blocks(Plan& plan, std::int64_t start, std::int64_t block, std::int64_t count,
                  std::vector<BufferId>* fresh = nullptr) const;
};

}  // namespace teq::compiler
