// Evaluates the ops that have a row in eteq/linalg/routines.cpp, by calling the row's kernel for
// each entry of the batch. For solve(a, b) with a: [5, 3, 3] and b: [5, 3], that is five times
// factor(3, a[i], factors) and solve(3, 1, factors, b[i], x[i]).

#include <algorithm>
#include <array>

#include "eteq/reference/operations.hpp"
#include "eteq/tensor/stack.hpp"

namespace teq::reference {
namespace {

/// OpenBLAS shares out no array of so few entries among its threads.
constexpr std::size_t max_serial_entries = 64;

/// How a node's operands fall into the entries of a batch.
struct Batch {
    std::size_t size;
    std::vector<Extents> cores{};
    /// For an op along any axes, which keeps the shape, where the entries of each core lie in turn.
    std::vector<std::size_t> order{};

    [[nodiscard]] std::size_t offset(std::size_t k) const { return order.empty() ? k : order[k]; }
};

Batch batch_of(const Call& call) {
    const Extents first = call.extents(0);
    if (const auto* along = std::get_if<Along>(&call.node.attribute())) {
        const auto [starts, steps] = lanes_along(first, along->axes);
        Batch batch{starts.size(), {call.operands.size(), {std::ssize(steps)}}};
        for (const std::size_t start : starts)
            for (const std::size_t step : steps) batch.order.push_back(start + step);
        return batch;
    }
    const int leading = batch_rank(call.node);
    Batch batch{count(std::span{first}.first(leading))};
    for (std::size_t k = 0; k < call.operands.size(); ++k) {
        const Extents extents = call.extents(k);
        batch.cores.emplace_back(extents.begin() + leading, extents.end());
    }
    return batch;
}

/// The arrays that the kernel reads. A variadic op has just one.
template <class T>
std::vector<std::vector<T>> load_operands(const Call& call, const Batch& batch) {
    const bool is_variadic = call.node.info().arity == OpInfo::variadic;
    const std::vector<Value> operands = call.all_operands<double>();
    std::vector<std::vector<T>> arrays(is_variadic ? 1 : operands.size());
    for (std::size_t i = 0; i < batch.size; ++i)
        for (std::size_t k = 0; k < operands.size(); ++k) {
            const auto numbers = operands[k].numbers();
            const std::size_t size = numbers.size() / batch.size;
            std::vector<T>& array = arrays[is_variadic ? 0 : k];
            array.resize(array.size() + size);
            for (std::size_t j = i * size; T & entry : std::span{array}.last(size))
                entry = static_cast<T>(numbers[batch.offset(j++)]);
        }
    return arrays;
}

/// Calls the kernel on each entry's part of the arrays, which are its operands and results.
template <class T>
void run(const linalg::Routine& routine, const Batch& batch, std::vector<std::vector<T>>& arrays) {
    const linalg::Arguments arguments = routine.arguments(batch.cores);
    const Extents& first = batch.cores.front();
    std::vector<T> factors(routine.reads_factors ? linalg::factors_size(first[0]) : 0);
    // No element type is wider than a double.
    std::vector<Numbers> work;
    for (const auto& [dtype, size] : arguments.work)
        work.emplace_back(
            checked_size({size}, sizeof(double), "the workspace for " + info(routine.op).name));

    const bool is_serial = std::ranges::all_of(
        batch.cores, [](const Extents& core) { return count(core) <= max_serial_entries; });
    with_stack(is_serial ? linalg::serial_stack_bytes : linalg::threaded_stack_bytes, [&] {
        std::vector<void*> pointers;
        for (std::size_t i = 0; i < batch.size; ++i) {
            pointers.clear();
            for (auto& x : arrays) pointers.push_back(x.data() + i * (x.size() / batch.size));
            for (Numbers& x : work) pointers.push_back(x.data());
            if (routine.reads_factors) {
                const std::array<void*, 2> both{pointers[0], factors.data()};
                linalg::factor_kernel().in(dtype_of<T>).run(first.data(), both.data());
                pointers[0] = factors.data();
            }
            routine.kernel.in(dtype_of<T>).run(arguments.sizes.data(), pointers.data());
        }
    });
}

template <class T>
Value apply_as(const linalg::Routine& routine, const Call& call) {
    std::vector<Numbers> results;
    for (const Type& type : linalg::result_types(call.node))
        results.push_back(call.zeros(call.context.extents(type.shape)));
    if (!std::ranges::all_of(results, std::ranges::empty)) {
        const Batch batch = batch_of(call);
        std::vector<std::vector<T>> arrays = load_operands<T>(call, batch);
        std::size_t next = arrays.size();
        for (const Numbers& result : results) arrays.emplace_back(result.size());
        run(routine, batch, arrays);
        for (Numbers& result : results)
            for (std::size_t j = 0; const T entry : arrays[next++])
                result[batch.offset(j++)] = entry;
    }
    if (call.node.dtype() != DType::tuple) return std::move(results.front());
    std::vector<Value> elements;
    for (Numbers& result : results) elements.emplace_back(std::move(result));
    return Value{std::move(elements)};
}

}  // namespace

// The kernels run in the node's own precision, since that decides what counts as singular.
Value apply_routine(const linalg::Routine& routine, const Call& call) {
    return call.context.precision(linalg::result_types(call.node).front().dtype) == DType::f32
               ? apply_as<float>(routine, call)
               : apply_as<double>(routine, call);
}

}  // namespace teq::reference
