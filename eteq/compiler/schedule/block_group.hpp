#pragma once

#include <map>
#include <set>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

// Blocks depend on shapes alone, never on the number of threads, so results do not either.
inline constexpr double first_level_bytes = 24 << 10;
inline constexpr double second_level_bytes = 256 << 10;

/// Kernels that can run together block by block, each cut along one axis of the same size.
struct Group {
    std::int64_t size = 0;
    /// For each member's position among the steps, its axis.
    std::map<std::size_t, Variable> axes{};
    /// The other steps that must come before the group. The rest may follow it.
    std::set<std::size_t> before{};
};

/// The largest group around the kernel steps[seed], cut along `axis`. A kernel that needs blocks
/// longer than `max_block` is left out.
Group grow_group(const Plan& plan, std::span<const Step> steps, std::size_t seed, const Axis& axis,
                 double max_block);

double bytes_reached(const Plan& plan, const Kernel& kernel, const Access& access);

/// The shortest block that suits a kernel. It must fill the vectors, and do enough work to pay for
/// the operands that every block reads in full.
double least_block(const Plan& plan, const Kernel& kernel, const Axis& axis);

/// The dimension of the access whose index is the axis plus a constant. It is none unless the axis
/// occurs in just that one.
int sliced_dimension(const Kernel& kernel, const Access& access, Variable axis);

}  // namespace teq::compiler
