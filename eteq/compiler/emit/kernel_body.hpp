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
    void write(ValueId value) {
        write(value, kernel_.output, std::bind_front(&Builder::store, &builder_));
    }
    /// The same for any output, through a function of the buffer, the address and the value.
    void write(ValueId value, const Access& output,
               const std::function<void(BufferId, const Affine&, ValueId)>& store);

    ValueId value_of(OperationId id);
    /// Computes so many scalar calls of one function, from `first` on, as one call on vectors.
    void call_together(OperationId first, int count);

private:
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
