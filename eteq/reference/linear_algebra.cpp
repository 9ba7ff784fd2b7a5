#include <algorithm>

#include "eteq/linalg/kernels.hpp"
#include "eteq/reference/operations.hpp"
#include "eteq/tensor/stack.hpp"

namespace teq::reference {
namespace {

/// One matrix of the batch: where its operands and results start, and the memory to work in.
template <class T>
struct Problem {
    linalg::Index n = 0;
    /// The number of right-hand sides.
    linalg::Index columns = 0;
    std::vector<const T*> operands;
    std::vector<T*> results;
    Numbers work;
};

template <class T>
void run_kernel(Op op, Problem<T>& problem) {
    using Kernels = linalg::Kernels<T>;
    const linalg::Index n = problem.n;
    const T* a = problem.operands[0];
    T* result = problem.results[0];
    const auto work = [&](std::size_t bytes) {
        problem.work.resize(bytes / sizeof(double) + 1);
        return problem.work.data();
    };
    const auto factors = [&] {
        Kernels::factor(n, a, work(Kernels::factor_bytes(n)));
        return problem.work.data();
    };
    switch (op) {
        case Op::det: Kernels::det(n, factors(), result); break;
        case Op::logdet: Kernels::logdet(n, factors(), result); break;
        case Op::inv: Kernels::inverse(n, factors(), result); break;
        case Op::solve:
            Kernels::solve(n, problem.columns, factors(), problem.operands[1], result);
            break;
        case Op::cholesky: Kernels::cholesky(n, a, result); break;
        case Op::eigh:
            Kernels::eigh(n, a, result, problem.results[1], work(Kernels::eigh_bytes(n)));
            break;
        default: {
            const linalg::Index k = std::ssize(problem.operands) - 1;
            Kernels::cofactor(n, k, problem.operands.data(), result,
                              work(Kernels::cofactor_bytes(n, k)));
        }
    }
}

template <class T>
std::vector<Numbers> run_batch(const Call& call, std::span<const Type> types) {
    std::vector<std::vector<T>> operands;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        const Value operand = call.operand<double>(i);
        operands.emplace_back(operand.numbers().begin(), operand.numbers().end());
    }
    std::vector<Numbers> wide_results;
    std::vector<std::vector<T>> results;
    for (const Type& type : types) {
        wide_results.push_back(call.zeros(call.context.extents(type.shape)));
        results.emplace_back(wide_results.back().size());
    }

    const Extents matrices = call.extents(0);
    const std::size_t batch = count(std::span{matrices}.first(matrices.size() - 2));
    const Extents last = call.extents(operands.size() - 1);
    Problem<T> problem{
        matrices.back(), last.size() == matrices.size() ? last.back() : 1, {}, {}, {}};
    with_stack(linalg::stack_bytes(problem.n * std::max(problem.n, problem.columns)), [&] {
        for (std::size_t i = 0; i < batch; ++i) {
            problem.operands.clear();
            problem.results.clear();
            for (auto& x : operands) problem.operands.push_back(x.data() + i * (x.size() / batch));
            for (auto& x : results) problem.results.push_back(x.data() + i * (x.size() / batch));
            run_kernel(call.node.op(), problem);
        }
    });

    for (std::size_t i = 0; i < results.size(); ++i)
        std::ranges::copy(results[i], wide_results[i].begin());
    return wide_results;
}

}  // namespace

// The kernels run in the node's own precision, since that decides what counts as singular.
std::vector<Numbers> linear_algebra(const Call& call) {
    const Type& type = call.node.type();
    const auto types = type.dtype == DType::tuple ? std::span{type.elements} : std::span{&type, 1};
    return call.context.precision(types.front().dtype) == DType::f32
               ? run_batch<float>(call, types)
               : run_batch<double>(call, types);
}

}  // namespace teq::reference
