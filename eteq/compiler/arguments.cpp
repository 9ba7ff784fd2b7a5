// Fits the caller's arrays to compiled code, which takes row-major memory. A column-major matrix is
// the row-major memory of its transpose, so the function is compiled to take that transpose, and
// nothing is copied. Arrays with gaps, of another type, or that overlap an output go through
// copies.

#include "eteq/compiler/arguments.hpp"

#include <algorithm>
#include <list>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "eteq/tensor/strides.hpp"
#include "teq/ir/lists.hpp"

namespace teq::compiler {

Source with_transposed(Source function, const Positions& positions) {
    Substitutions turned;
    for (const std::size_t position : positions) {
        if (position >= function.inputs.size()) {
            Expr& output = function.outputs[position - function.inputs.size()];
            output = transpose(output);
            continue;
        }
        Expr& input = function.inputs[position];
        Symbol stored = input.attribute<Symbol>();
        if (stored.symmetric) continue;
        std::ranges::reverse(stored.type.shape);
        const Expr replacement = make(Op::symbol, {}, std::move(stored));
        turned.emplace_back(std::exchange(input, replacement), transpose(replacement));
    }
    if (!turned.empty()) function.outputs = substitute(function.outputs, turned);
    return function;
}

Sizes Arguments::sizes(const Source& function, const Sizes& known) const {
    Sizes all = infer_sizes(function.inputs, inputs, known);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
        const Extents expected = mapped(function.outputs[k].shape(),
                                        [&](const Dim& dim) { return dim.bind(all).value(); });
        if (expected != outputs[k].extents())
            throw ValueError{fmt::format("output {} is {}, but its array is {}", k,
                                         to_string(expected), to_string(outputs[k].extents())),
                             "give the array its size before the call"};
    }
    return all;
}

Positions Arguments::transpose_column_major() {
    Positions positions;
    const auto turn = [&](auto& view, std::size_t position) {
        if (is_row_major(view) || !is_row_major(transposed(view))) return;
        view = transposed(view);
        positions.push_back(position);
    };
    for (std::size_t k = 0; k < inputs.size(); ++k) turn(inputs[k], k);
    for (std::size_t k = 0; k < outputs.size(); ++k) turn(outputs[k], inputs.size() + k);
    return positions;
}

std::vector<Tensor> Arguments::run(const Executable& code) const {
    const auto overlaps_another = [&](const MutableTensorView& output) {
        const TensorView written = output;
        const auto meets = [&](const auto& other) {
            return static_cast<const void*>(&other) != &output && may_overlap(written, other);
        };
        return std::ranges::any_of(inputs, meets) || std::ranges::any_of(outputs, meets);
    };
    const auto fits = [](const TensorView& view, const Type& type) {
        return view.dtype() == type.dtype && is_row_major(view);
    };
    std::list<Tensor> copies;
    std::vector<const void*> reads;
    for (const Type& type : code.input_types()) {
        const TensorView& input = inputs[reads.size()];
        reads.push_back(
            fits(input, type)
                ? input.data()
                : copies.emplace_back(to_tensor(input).cast(type.dtype)).bytes().data());
    }

    std::vector<Tensor> results;
    std::vector<void*> writes;
    for (const Type& type : code.output_types()) {
        const std::size_t k = writes.size();
        if (k < outputs.size() && fits(outputs[k], type) && !overlaps_another(outputs[k])) {
            writes.push_back(outputs[k].data());
            continue;
        }
        results.push_back(Tensor::uninitialized(type.dtype, extents(type.shape), "a result"));
        writes.push_back(results.back().bytes().data());
    }
    code.run(reads, writes);

    auto result = results.begin();
    for (std::size_t k = 0; k < outputs.size(); ++k)
        if (writes[k] != outputs[k].data()) copy_to(*result++, outputs[k]);
    return results;
}

}  // namespace teq::compiler
