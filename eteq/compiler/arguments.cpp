// Fits the caller's arrays to compiled code, which takes row-major memory. A column-major matrix is
// the row-major memory of its transpose, so the function is compiled to take that transpose, and
// nothing is copied. An array is copied if it has gaps or another type, or overlaps an output.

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
namespace {

bool fits(const TensorView& view, const Type& type) {
    return view.dtype() == type.dtype && is_row_major(view);
}

}  // namespace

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

bool Arguments::fit(const Executable& code) const {
    return std::ranges::equal(inputs, code.input_types(), fits) &&
           (outputs.empty() || std::ranges::equal(outputs, code.output_types(), fits));
}

std::vector<Tensor> Arguments::run(const Executable& code,
                                   const std::function<Tensor(std::size_t)>& new_result) const {
    const auto overlaps_another = [&](const MutableTensorView& output) {
        const TensorView written = output;
        const auto meets = [&](const auto& other) {
            return static_cast<const void*>(&other) != &output && may_overlap(written, other);
        };
        return std::ranges::any_of(inputs, meets) || std::ranges::any_of(outputs, meets);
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
        results.push_back(new_result(k));
        writes.push_back(results.back().bytes().data());
    }
    code.run(reads, writes);

    auto result = results.begin();
    for (std::size_t k = 0; k < outputs.size(); ++k)
        if (writes[k] != outputs[k].data()) copy_to(*result++, outputs[k]);
    return results;
}

Layouts::Layouts(std::span<const TensorView> inputs, std::span<const MutableTensorView> outputs)
    : arrays_{std::in_place} {
    const auto add = [&](const TensorView& view) {
        arrays_->push_back({view, volume(view.extents()) * element_bytes(view.dtype())});
    };
    std::ranges::for_each(inputs, add);
    std::ranges::for_each(outputs, add);
}

bool Layouts::suit(std::span<const TensorView> inputs,
                   std::span<const MutableTensorView> outputs) const {
    if (!arrays_ || arrays_->size() != inputs.size() + outputs.size()) return false;
    const Array* const arrays = arrays_->data();
    const auto is_like = [](const auto& view, const Array& array) {
        return view.dtype() == array.like.dtype() && (view.data() != nullptr || array.bytes == 0) &&
               view.extents() == array.like.extents() && view.strides() == array.like.strides();
    };
    const auto start_of = [&](std::size_t k) {
        return reinterpret_cast<std::uintptr_t>(
            k < inputs.size() ? inputs[k].data() : outputs[k - inputs.size()].data());
    };
    for (std::size_t k = 0; k < inputs.size(); ++k)
        if (!is_like(inputs[k], arrays[k])) return false;
    for (std::size_t k = inputs.size(); k < arrays_->size(); ++k) {
        if (!is_like(outputs[k - inputs.size()], arrays[k])) return false;
        for (std::size_t j = 0; j < k; ++j)
            if (start_of(j) < start_of(k) + arrays[k].bytes &&
                start_of(k) < start_of(j) + arrays[j].bytes)
                return false;
    }
    return true;
}

}  // namespace teq::compiler
