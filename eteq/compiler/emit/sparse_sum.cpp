// Writes a sum with a factor that is almost always zero, as the slope of a long max is. It tests
// that factor by the vector, and works only where it finds an entry. For the gradient of
// max(A @ W, axis=0), that is one row of A for each column, and not all of them.

#include "eteq/compiler/emit/kernel_body.hpp"
#include "eteq/compiler/schedule/tile.hpp"
#include "eteq/compiler/schedule/vector_axis.hpp"

namespace teq::compiler {
namespace {

class NonzeroSearch {
public:
    NonzeroSearch(const Plan& plan, const Kernel& kernel, Scope& scope, Builder& builder)
        : plan_{plan},
          scope_{scope},
          builder_{builder},
          written_{plan.storage(kernel.output.buffer)},
          lanes_{lanes_of(kernel, plan.target)},
          work_{kernel} {
        const Operation& factor = kernel.formula[kernel.sparse_factor];
        work_.axes.clear();
        for (const Axis& axis : kernel.axes)
            (factor.access.varies_with(axis.variable) ? test_ : work_).axes.push_back(axis);
        std::ranges::sort(test_.axes, {}, [&](const Axis& axis) {
            return -std::abs(plan.stride(factor.access, axis.variable));
        });
        test_.formula = {factor, {Operation::Kind::convert, DType::boolean, {0}}};
        test_.value = 1;
        if (!test_.axes.empty()) test_.vector_axis = test_.axes.back().variable;
        work_.sparse_factor = none;
        work_.accumulates = true;
        work_.vector_axis = best_axis(plan, work_);
    }

    [[nodiscard]] bool pays() const {
        return test_.size_of(test_.vector_axis) >= run() && work_.points() >= lanes_;
    }

    void search(std::size_t depth = 0) {
        const auto [variable, size] = test_.axes[depth];
        if (variable == test_.vector_axis) {
            builder_.kernel_loop((size + run() - 1) / run(), written_,
                                 [this](const Affine& k) { search_run(k * run()); });
            return;
        }
        builder_.kernel_loop(size, written_, [&, axis = test_.axes[depth]](const Affine& k) {
            scope_[axis.variable] = {k, {0, axis.size - 1}};
            search(depth + 1);
        });
    }

private:
    /// How many entries of the factor are tested for one branch.
    [[nodiscard]] int run() const { return 4 * lanes_; }

    ValueId is_nonzero(const Affine& position, int lanes) {
        scope_[test_.vector_axis] = {position, {0, test_.axes.back().size - 1}};
        return KernelBody{plan_, test_, scope_, builder_, lanes}.value();
    }

    /// The last run tests some entries a second time, but works on its own alone.
    void search_run(const Affine& first) {
        const ValueId end = builder_.combine(Op::minimum, builder_.position(first + run()),
                                             builder_.position(test_.axes.back().size));
        ValueId any = builder_.constant(0, DType::boolean, lanes_);
        for (int back = run(); back > 0; back -= lanes_)
            any = builder_.combine(Op::logical_or, any,
                                   is_nonzero(builder_.affine(end) - back, lanes_));
        const ValueId begin = builder_.position(first);
        const ValueId found = builder_.combine_lanes(Op::logical_or, any);
        const ValueId last = builder_.apply(info(Op::where), DType::i64, {found, end, begin});
        builder_.kernel_loop(begin, last, written_, [this](const Affine& position) {
            const ValueId times = builder_.convert(is_nonzero(position, 1), DType::i64);
            builder_.kernel_loop(builder_.position(0), times, written_, [this](const Affine&) {
                emit_kernel(plan_, work_, false, scope_, builder_);
            });
        });
    }

    const Plan& plan_;
    Scope& scope_;
    Builder& builder_;
    BufferId written_;
    int lanes_;
    /// Whether the factor is not zero, over its own axes; and the sum over the other axes.
    Kernel test_;
    Kernel work_;
};

}  // namespace

bool emit_sparse_sum(const Plan& plan, const Kernel& kernel, Scope& scope, Builder& builder) {
    NonzeroSearch search{plan, kernel, scope, builder};
    if (!search.pays()) return false;
    if (!kernel.accumulates) {
        Kernel clear = plan.fill_output(kernel);
        clear.vector_axis = best_axis(plan, clear);
        emit_kernel(plan, std::move(clear), false, scope, builder);
    }
    search.search();
    return true;
}

}  // namespace teq::compiler
