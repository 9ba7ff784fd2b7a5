#include <teq/error.hpp>
#include <teq/evaluate.hpp>

#include "eteq/reference/interpreter.hpp"
#include "eteq/tensor/elements.hpp"

namespace teq {

reference::Evaluation::Evaluation(std::span<const Expr> roots, const Bindings& bindings,
                                  const Sizes& sizes, bool widen)
    : interpreter{roots, [&](const Expr& expr) { return bindings.find(expr) != nullptr; }},
      context{infer_sizes(interpreter.inputs(), bindings, sizes),
              untyped_dtype(interpreter.inputs()), widen} {
    for (const Expr& root : roots)
        if (root.dtype() == DType::tuple)
            throw ValueError{"a tuple has no tensor as its value", "evaluate its elements instead"};
    for (const Expr& input : interpreter.inputs()) {
        const Tensor& value = *bindings.find(input);
        if (input.dtype() == DType::i64) {
            const Tensor whole = value.cast(DType::i64);
            inputs.emplace_back(
                Integers(whole.data<Integer>().begin(), whole.data<Integer>().end()));
            continue;
        }
        Numbers numbers = value.values();
        for (double& number : numbers) number = round_to(context.precision(input.dtype()), number);
        inputs.emplace_back(std::move(numbers));
    }
}

std::vector<Tensor> evaluate(const std::vector<Expr>& roots, const Bindings& bindings,
                             const Sizes& sizes) {
    reference::Evaluation evaluation{roots, bindings, sizes};
    std::vector<reference::Value> values = evaluation.run();
    std::vector<Tensor> results;
    for (std::size_t i = 0; i < roots.size(); ++i) {
        const DType dtype = evaluation.context.precision(roots[i].dtype());
        const Extents extents = evaluation.context.extents(roots[i].shape());
        if (dtype == DType::i64)
            std::ranges::copy(values[i].entries<std::int64_t>(),
                              results.emplace_back(dtype, extents).data<std::int64_t>().begin());
        else
            results.push_back(tensor_of(values[i].numbers(), extents, dtype));
        values[i] = {};
    }
    return results;
}

Tensor evaluate(const Expr& root, const Bindings& bindings, const Sizes& sizes) {
    return std::move(evaluate(std::vector{root}, bindings, sizes).front());
}

}  // namespace teq
