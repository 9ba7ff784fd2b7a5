// Lowers the nodes that need whole operands in memory to calls: matrix routines, very large
// products and users' ops. solve(A, b)*logdet(A) begins
//
//     &t4[0] = factor(&A[0, 0])
//     &t3[0] = solve(&t4[0], &b[0])
//     &t5 = logdet(&t4[0])

#include "eteq/compiler/lower/library_calls.hpp"

#include <teq/error.hpp>
#include <teq/linalg.hpp>

#include "eteq/compiler/lower/storage.hpp"
#include "eteq/compiler/runtime/frame.hpp"

namespace teq::compiler {
namespace {

using Count = std::int64_t;

void run_custom(Frame* frame, Count result_buffer, const double* operands,
                double* result) noexcept {
    frame->guard([&] {
        const Expr& node = frame->buffers[result_buffer].origin;
        std::vector<std::span<const double>> values;
        std::vector<Shape> shapes;
        for (const Expr& operand : node.operands()) {
            values.emplace_back(operands, size_of(operand));
            shapes.push_back(operand.shape());
            operands += size_of(operand);
        }
        node.info().kernel(values, shapes, {result, static_cast<std::size_t>(size_of(node))});
    });
}

/// The shape of a tensor after its batch axes.
Extents core_of(const Expr& x, const Extents& batch) {
    return extents({x.shape().begin() + std::ssize(batch), x.shape().end()});
}

Call call_of(const linalg::Kernel& kernel, DType dtype, Extents sizes, std::vector<Access> inputs,
             std::vector<Access> outputs) {
    return {std::string{kernel.name}, kernel.in(dtype).address, dtype,
            std::move(sizes),         std::move(inputs),        std::move(outputs)};
}

bool is_transpose(const Expr& a) {
    return a.op() == Op::einsum && a.operand(0).rank() >= 2 && a == matrix_transpose(a.operand(0));
}

}  // namespace

bool suits_blas(const Expr& node) {
    if (node.op() != Op::einsum || node.operands().size() != 2 || node.rank() != 2 ||
        !is_real(node.dtype()))
        return false;
    constexpr Count least = 640;
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    const auto large = [](const Dim& size) {
        return size.value() >= least && size.value() <= std::numeric_limits<int>::max();
    };
    if (sizes.size() != 3 || inputs[0] != Labels{0, 1} || inputs[1].size() != 2 ||
        !std::ranges::all_of(sizes, large))
        return false;
    const int inner = std::ranges::min(inputs[1]);
    return inner < 2 && std::ranges::is_permutation(output, Labels{1 - inner, 2}) &&
           std::ranges::max(inputs[1]) == 2;
}

std::vector<Access> Library::call(const Expr& node) {
    if (node.op() == Op::einsum) return {multiply(node)};
    if (node.op() == Op::custom) return {call_custom(node)};
    if (const linalg::Routine* routine = linalg::find_routine(node.op()))
        return call_routine(*routine, node);
    throw UnsupportedError{"the compiler has no code for " + node.info().name};
}

std::vector<Access> Library::call_routine(const linalg::Routine& routine, const Expr& node) {
    const std::span<const Type> types = linalg::result_types(node);
    const DType dtype = plan_.concrete(types.front().dtype);
    const Expr& a = node.operand(0);
    // By now an op along axes has only the last one.
    const int leading = node.info().family == Family::along_axes ? a.rank() - 1 : batch_rank(node);
    const Extents batch = extents({a.shape().begin(), a.shape().begin() + leading});
    std::vector<Extents> cores;
    for (const Expr& operand : node.operands()) cores.push_back(core_of(operand, batch));
    const auto [sizes, work] = routine.arguments(cores);

    std::vector<Access> results;
    for (const Type& type : types) results.push_back(new_dense(dtype, extents(type.shape), node));

    const bool transposed = !routine.transposed.name.empty() && is_transpose(a);
    Call call =
        call_of(transposed ? routine.transposed : routine.kernel, dtype, sizes, {}, results);
    if (routine.reads_factors)
        call.inputs.push_back(factors_of(transposed ? a.operand(0) : a, dtype, batch));
    if (node.info().arity == OpInfo::variadic)
        call.inputs.push_back(side_by_side(node, dtype, batch));
    else
        for (const Expr& operand : node.operands().subspan(call.inputs.size()))
            call.inputs.push_back(dense_(operand, dtype));
    for (const auto& [type, size] : work)
        call.outputs.push_back(new_dense(type == DType::untyped ? dtype : type, {size}));
    for_batch(batch, std::move(call), work.size());
    return results;
}

Access Library::factors_of(const Expr& matrix, DType dtype, const Extents& batch) {
    const Expr typed = make(Op::cast, {matrix}, dtype);
    if (const auto found = factors_.find(typed); found != factors_.end()) return found->second;
    const Count n = matrix.dim(-1).value();
    Extents shape = batch;
    shape.push_back(linalg::factors_size(n));
    const Access factors = new_dense(dtype, shape);
    for_batch(batch,
              call_of(linalg::factor_kernel(), dtype, {n}, {dense_(matrix, dtype)}, {factors}));
    return factors_[typed] = factors;
}

Access Library::multiply(const Expr& node) {
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    const DType dtype = plan_.concrete(node.dtype());
    const std::size_t left = output[0] == 2 ? 1 : 0;
    const Access result = new_dense(dtype, extents(node.shape()), node);
    steps_.emplace_back(call_of(
        linalg::gemm_kernel(), dtype,
        {node.dim(0).value(), node.dim(1).value(), reduced_size(node),
         static_cast<Count>(inputs[left][0] != output[0]),
         static_cast<Count>(inputs[1 - left][1] != output[1])},
        {dense_(node.operand(left), dtype), dense_(node.operand(1 - left), dtype)}, {result}));
    return result;
}

Access Library::call_custom(const Expr& node) {
    const Access result = new_dense(DType::f64, extents(node.shape()), node);
    for_batch({}, {node.info().name,
                   reinterpret_cast<const void*>(run_custom),
                   DType::f64,
                   {result.buffer},
                   {side_by_side(node, DType::f64, {})},
                   {result},
                   true});
    return result;
}

Access Library::new_dense(DType dtype, Extents extents, const Expr& origin) {
    Access place = plan_.new_buffer(dtype, std::move(extents), origin);
    plan_.buffers[place.buffer].lay_out_row_major();
    return place;
}

Access Library::side_by_side(const Expr& node, DType dtype, const Extents& batch) {
    if (node.operands().size() == 1) return dense_(node.operand(0), dtype);
    Extents shape = batch;
    shape.push_back(0);
    for (const Expr& operand : node.operands()) shape.back() += volume(core_of(operand, batch));
    const Access all = new_dense(dtype, shape, node);

    Affine start;
    for (const Expr& operand : node.operands()) {
        Buffer core{dtype, core_of(operand, batch)};
        core.lay_out_row_major();
        Kernel domain;
        const Index from = plan_.new_axes(domain, extents(operand.shape()));
        Index to{from.begin(), from.begin() + std::ssize(batch)};
        to.push_back(start);
        for (std::size_t k = 0; k < core.strides.size(); ++k)
            to.back().add(from[batch.size() + k], core.strides[k]);
        const Access source = dense_(operand, dtype);
        steps_.emplace_back(plan_.transfer(domain.axes, source.at(from), all.at(to)));
        start = start + core.size();
    }
    return all;
}

void Library::for_batch(const Extents& batch, Call call, std::size_t unbatched) {
    const Count count = volume(batch);
    if (count == 1) {
        steps_.emplace_back(std::move(call));
        return;
    }
    Repeat each{
        .counter = plan_.new_variable(), .count = count, .steps = {}, .is_independent = true};
    const auto advance = [&](Access& first) {
        const Count entry = plan_.buffers[first.buffer].size() / std::max(count, Count{1});
        first.index.back().add(Affine::of(each.counter), entry);
    };
    std::ranges::for_each(call.inputs, advance);
    std::for_each(call.outputs.begin(), call.outputs.end() - static_cast<int>(unbatched), advance);
    each.steps.emplace_back(std::move(call));
    steps_.emplace_back(std::move(each));
}

}  // namespace teq::compiler
