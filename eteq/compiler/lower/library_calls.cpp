// Lowers the nodes that need whole operands in memory to calls: matrix routines, very large
// products and users' ops. solve(A, b)*logdet(A) begins
//
//     &t4[0] = factor(&A[0, 0])
//     &t3[0] = solve(&t4[0], &b[0])
//     &t5 = logdet(&t4[0])

#include "eteq/compiler/lower/library_calls.hpp"

#include <cblas.h>

#include <teq/error.hpp>
#include <teq/linalg.hpp>

#include "eteq/compiler/lower/storage.hpp"
#include "eteq/compiler/runtime/frame.hpp"
#include "eteq/linalg/kernels.hpp"

namespace teq::compiler {
namespace {

using Count = std::int64_t;

template <class T>
void gemm(Count m, Count n, Count k, Count a_transposed, Count b_transposed, const T* a, const T* b,
          T* c) noexcept {
    const auto run = [&](auto routine) {
        const auto size = [](Count count) { return static_cast<int>(count); };
        routine(CblasRowMajor, a_transposed != 0 ? CblasTrans : CblasNoTrans,
                b_transposed != 0 ? CblasTrans : CblasNoTrans, size(m), size(n), size(k), 1, a,
                size(a_transposed != 0 ? m : k), b, size(b_transposed != 0 ? k : n), 0, c, size(n));
    };
    if constexpr (std::same_as<T, float>)
        run(cblas_sgemm);
    else
        run(cblas_dgemm);
}

template <class T>
auto spaced_pointers(const T* first, Count count, Count spacing) {
    boost::container::small_vector<const T*, 16> pointers;
    for (Count k = 0; k < count; ++k) pointers.push_back(first + k * spacing);
    return pointers;
}

template <class T>
void cofactor_of_stack(Count n, Count k, const T* operands, T* result, void* work) noexcept {
    linalg::Kernels<T>::cofactor(n, k, spaced_pointers(operands, k + 1, n * n).data(), result,
                                 work);
}

template <class T>
void coproduct_of_stack(Count n, Count k, const T* operands, T* result, void* work) noexcept {
    linalg::Kernels<T>::coproduct(n, k, spaced_pointers(operands, k + 1, n).data(), 0, 1, result,
                                  work);
}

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

template <class Function>
const void* address_of(Function* function) {
    return reinterpret_cast<const void*>(function);
}

Extents batch_of(const Expr& x, int core) {
    return extents({x.shape().begin(), x.shape().end() - core});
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

const Expr& factored_matrix(const Expr& node) {
    const Expr& a = node.operand(0);
    const bool transposed = node.op() != Op::inv && a.op() == Op::einsum &&
                            a.operand(0).rank() >= 2 && a == matrix_transpose(a.operand(0));
    return transposed ? a.operand(0) : a;
}

std::vector<Access> Library::call(const Expr& node) {
    if (node.op() == Op::einsum) return {multiply(node)};
    if (node.op() == Op::custom) return {call_custom(node)};
    const DType dtype =
        plan_.concrete(node.op() == Op::eigh ? node.type().elements[0].dtype : node.dtype());
    return dtype == DType::f32 ? call_as<float>(node) : call_as<double>(node);
}

template <class T>
std::vector<Access> Library::call_as(const Expr& node) {
    using Kernels = linalg::Kernels<T>;
    constexpr DType dtype = dtype_of<T>;
    const Expr& a = node.operand(0);
    const Count n = a.dim(-1).value();
    const Count directions = std::ssize(node.operands()) - 1;
    const Extents batch = batch_of(a, node.op() == Op::coproduct ? 1 : 2);
    if (node.op() == Op::eigh) {
        const Access values = new_dense(dtype, batch_of(a, 1), node);
        const Access vectors = new_dense(dtype, batch_of(a, 0), node);
        for_batch(batch,
                  {"eigh",
                   address_of(Kernels::eigh),
                   dtype,
                   {n},
                   {dense_(a, dtype)},
                   {values, vectors, workspace(Kernels::eigh_bytes(n))}},
                  1);
        return {values, vectors};
    }

    const Access result = new_dense(dtype, extents(node.shape()), node);
    const auto from_factors = [&](const char* name, auto function) {
        for_batch(batch, {name,
                          address_of(function),
                          dtype,
                          {n},
                          {factors_of<T>(factored_matrix(node))},
                          {result}});
    };
    const auto directional = [&](auto function, std::size_t bytes) {
        for_batch(batch,
                  {node.info().name,
                   address_of(function),
                   dtype,
                   {n, directions},
                   {side_by_side(node, dtype, batch)},
                   {result, workspace(bytes)}},
                  1);
    };
    switch (node.op()) {
        case Op::inv: from_factors("inverse", Kernels::inverse); break;
        case Op::det: from_factors("det", Kernels::det); break;
        case Op::logdet: from_factors("logdet", Kernels::logdet); break;
        case Op::cofactor:
            directional(cofactor_of_stack<T>, Kernels::cofactor_bytes(n, directions));
            break;
        case Op::coproduct:
            directional(coproduct_of_stack<T>, Kernels::coproduct_bytes(n, directions));
            break;
        case Op::cholesky:
            for_batch(batch, {"cholesky",
                              address_of(Kernels::cholesky),
                              dtype,
                              {n},
                              {dense_(a, dtype)},
                              {result}});
            break;
        case Op::solve: {
            const bool plain = factored_matrix(node) == a;
            for_batch(batch,
                      {plain ? "solve" : "solve_transposed",
                       address_of(plain ? Kernels::solve : Kernels::solve_transposed),
                       dtype,
                       {n, node.rank() < a.rank() ? 1 : node.dim(-1).value()},
                       {factors_of<T>(factored_matrix(node)), dense_(node.operand(1), dtype)},
                       {result}});
            break;
        }
        default: throw UnsupportedError{"the compiler has no code for " + node.info().name};
    }
    return {result};
}

template <class T>
Access Library::factors_of(const Expr& matrix) {
    const Expr typed = make(Op::cast, {matrix}, dtype_of<T>);
    if (const auto found = factors_.find(typed); found != factors_.end()) return found->second;
    const Count n = matrix.dim(-1).value();
    const Access factors = workspace(linalg::Kernels<T>::factor_bytes(n), batch_of(matrix, 2));
    for_batch(batch_of(matrix, 2), {"factor",
                                    address_of(linalg::Kernels<T>::factor),
                                    dtype_of<T>,
                                    {n},
                                    {dense_(matrix, dtype_of<T>)},
                                    {factors}});
    return factors_[typed] = factors;
}

Access Library::multiply(const Expr& node) {
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    const DType dtype = plan_.concrete(node.dtype());
    const std::size_t left = output[0] == 2 ? 1 : 0;
    const Access result = new_dense(dtype, extents(node.shape()), node);
    for_batch({}, {"gemm",
                   dtype == DType::f32 ? address_of(gemm<float>) : address_of(gemm<double>),
                   dtype,
                   {node.dim(0).value(), node.dim(1).value(), reduced_size(node),
                    static_cast<Count>(inputs[left][0] != output[0]),
                    static_cast<Count>(inputs[1 - left][1] != output[1])},
                   {dense_(node.operand(left), dtype), dense_(node.operand(1 - left), dtype)},
                   {result}});
    return result;
}

Access Library::call_custom(const Expr& node) {
    const Access result = new_dense(DType::f64, extents(node.shape()), node);
    for_batch({}, {node.info().name,
                   address_of(run_custom),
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

Access Library::workspace(std::size_t bytes, Extents batch) {
    batch.push_back(static_cast<Count>(bytes / sizeof(double) + 1));
    return new_dense(DType::f64, std::move(batch), {});
}

Access Library::side_by_side(const Expr& node, DType dtype, const Extents& batch) {
    if (node.operands().size() == 1) return dense_(node.operand(0), dtype);
    const auto core_of = [&](const Expr& operand) {
        return extents({operand.shape().begin() + std::ssize(batch), operand.shape().end()});
    };
    Extents shape = batch;
    shape.push_back(0);
    for (const Expr& operand : node.operands()) shape.back() += volume(core_of(operand));
    const Access all = new_dense(dtype, shape, node);

    Affine start;
    for (const Expr& operand : node.operands()) {
        Buffer core{dtype, core_of(operand)};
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
    Repeat each{plan_.new_variable(), count, {}};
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
