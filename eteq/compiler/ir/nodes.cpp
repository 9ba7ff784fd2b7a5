#include "eteq/compiler/ir/nodes.hpp"

#include "teq/algebra/term.hpp"

namespace teq::compiler {

bool only_reindexes(const Expr& node) {
    if (node.op() == Op::slice || node.operands().empty()) return true;
    return node.op() == Op::einsum && node.operands().size() == 1 && reduced_size(node) == 1 &&
           !algebra::has_repeats(node.attribute<Contraction>().output);
}

std::int64_t reduced_size(const Expr& node) {
    Dim count = 1;
    if (node.op() == Op::einsum) {
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        for (int label = 0; label < std::ssize(sizes); ++label)
            if (std::ranges::count(output, label) == 0) count = count * sizes[label];
    } else if (node.info().family == Family::reduction) {
        for (const int axis : node.attribute<Along>().axes)
            count = count * node.operand(0).dim(axis);
    }
    return count.value();
}

Op combine_of(const Expr& node) {
    switch (node.op()) {
        case Op::prod: return Op::mul;
        case Op::max: return Op::maximum;
        case Op::min: return Op::minimum;
        default: return Op::add;
    }
}

Index spliced(Index index, int axis, std::size_t count, const Index& entries) {
    const auto first = index.begin() + axis;
    index.insert(index.erase(first, first + static_cast<int>(count)), entries.begin(),
                 entries.end());
    return index;
}

Index through_window(const Window& window, const Index& index) {
    Affine position = window.start.value();
    for (std::size_t k = 0; k < window.steps.size(); ++k)
        position.add(index[window.axis + k], window.steps[k]);
    return spliced(index, window.axis, window.steps.size(), {position});
}

}  // namespace teq::compiler
