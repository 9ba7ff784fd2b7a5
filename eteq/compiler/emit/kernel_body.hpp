#pragma once

#include "eteq/compiler/emit/loop_nest.hpp"

namespace teq::compiler {

/// A kernel's formula and output at one point of its axes, or at a vector of neighbouring points.
class KernelBody {
public:
    KernelBody(const Plan& plan, const Kernel& kernel, const Scope& scope, Builder& builder,
               int lanes)
        : plan_{plan},
          kernel_{kernel},
          scope_{scope},
          builder_{builder},
          lanes_{lanes},
          values_(kernel.formula.size(), none) {}

    /// The formula, in all lanes.
    ValueId value() { return builder_.splat(value_of(kernel_.value), lanes_); }
    /// Stores the value, or combines it with what is there if the kernel accumulates.
    void write(ValueId value);

private:
    ValueId value_of(OperationId id);
    ValueId evaluate(const Operation& operation);
    ValueId condition(const Operation& operation);
    ValueId load(const Operation& operation);
    ValueId position(const Affine& index);

    /// The access's address in one lane.
    Affine address(const Access& access, int lane);
    /// How far the lanes lie apart, unless that varies.
    std::optional<std::int64_t> lane_step(const Access& access);

    const Plan& plan_;
    const Kernel& kernel_;
    const Scope& scope_;
    Builder& builder_;
    int lanes_;
    std::vector<ValueId> values_;
};

}  // namespace teq::compiler
