// The reference evaluator. It computes each node of a graph in turn, as plainly as it can, so that
// the compiler has something to be tested against. For sum(sin(x)*y) it makes an array of sines,
// then one of products, then their sum, and frees each after its last use. An op that has only a
// definition, and the body of a loop, get an interpreter of their own.

#include "eteq/reference/interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "teq/builders/loop.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::reference {
namespace {

Value rounded_to(DType dtype, Numbers numbers) {
    if (dtype == DType::i64) return Value{std::move(numbers)}.as<Integer>();
    if (dtype != DType::f64)
        for (double& number : numbers) number = round_to(dtype, number);
    return numbers;
}

/// The entries as the node's type has them.
Value rounded(const Call& call, Numbers numbers) {
    return rounded_to(call.context.precision(call.node.dtype()), std::move(numbers));
}

Value rounded(const Call& call, Integers integers) {
    const Value value = std::move(integers);
    return call.node.dtype() == DType::i64 ? value : value.as<double>();
}

/// The entries of a node whose op takes doubles and integers alike.
template <class T>
std::vector<T> compute_entries(const Call& call) {
    switch (call.node.info().family) {
        case Family::pointwise: return pointwise<T>(call);
        case Family::contraction: return einsum<T>(call);
        case Family::reduction:
        case Family::along_axes: return along_axes<T>(call);
        case Family::movement:
            return std::holds_alternative<Along>(call.node.attribute()) ? join<T>(call)
                                                                        : select<T>(call);
        default:
            throw UnsupportedError{
                fmt::format("{} has no way to compute its value", call.node.info().name)};
    }
}

/// An untyped integer is not rounded, since it may meet an i64.
double round_constant(const Call& call, double number) {
    if (call.node.dtype() == DType::untyped && number == std::trunc(number) &&
        std::abs(number) <= 0x1p53)
        return number;
    return round_to(call.context.precision(call.node.dtype()), number);
}

Value compute_leaf(const Call& call) {
    const Expr& node = call.node;
    switch (node.op()) {
        case Op::constant: return round_constant(call, node.attribute<Number>().to_double());
        case Op::pi: return round_constant(call, std::numbers::pi);
        case Op::size: return static_cast<double>(call.context.value(node.attribute<Dim>()));
        case Op::literal: {
            Numbers numbers = node.attribute<Literal>().values;
            for (double& number : numbers) number = round_constant(call, number);
            return node.dtype() == DType::i64 ? rounded(call, std::move(numbers)) : numbers;
        }
        default: {
            Integers positions = call.zeros<Integer>();
            std::iota(positions.begin(), positions.end(), 0);
            return positions;
        }
    }
}

Numbers run_custom_kernel(const Call& call) {
    const std::vector<Value> converted = call.all_operands<double>();
    std::vector<Shape> shapes;
    for (const Expr& operand : call.node.operands()) {
        const Extents extents = call.context.extents(operand.shape());
        shapes.emplace_back(extents.begin(), extents.end());
    }
    Numbers result = call.zeros();
    call.node.info().kernel(mapped(converted, &Value::numbers), shapes, result);
    return result;
}

/// Row `position` of a stack, which grows to hold it.
template <class T>
void put_row(std::vector<T>& stack, std::size_t position, const Value& value) {
    const Value converted = value.as<T>();
    const auto row = converted.entries<T>();
    const std::size_t end = (position + 1) * row.size();
    if (end > stack.capacity())
        stack.reserve(
            checked_size({2, static_cast<std::int64_t>(end)}, sizeof(T), "the record of a loop"));
    stack.resize(std::max(stack.size(), end));
    std::ranges::copy(row, std::span{stack}.subspan(position * row.size()).begin());
}

/// `count` entries from `first` on. Any past the end are 0.
Value entries_of(const Value& value, std::size_t first, std::size_t count) {
    const auto copy = [&]<class T>(std::span<const T> all) -> Value {
        std::vector<T> part(count);
        std::copy_n(all.begin() + first, std::min(count, all.size() - first), part.begin());
        return part;
    };
    return value.holds<Integer>() ? copy(value.entries<Integer>()) : copy(value.numbers());
}

}  // namespace

double round_to(DType dtype, double number) {
    switch (dtype) {
        case DType::boolean: return number != 0 ? 1 : 0;
        case DType::i64: return std::trunc(number) + 0.0;
        case DType::f32: return static_cast<float>(number);
        default: return number;
    }
}

Extents Context::extents(const Shape& shape) const {
    Extents result;
    result.reserve(shape.size());
    for (const Dim& dim : shape) {
        result.push_back(value(dim));
        if (result.back() < 0)
            throw ShapeError{fmt::format("the sizes are too small: an axis would have size {} = {}",
                                         dim.to_string(), result.back())};
    }
    return result;
}

Interpreter::Interpreter(std::span<const Expr> roots, const Graph::Predicate& is_given)
    : graph_{roots, is_given}, passed_stacks_{detail::passed_stacks(graph_)} {
    for (Graph::Index node = 0; node < graph_.size(); ++node) {
        const Expr& expr = graph_[node];
        if (!graph_.operands(node).empty()) continue;
        if (expr.op() == Op::symbol || expr.op() == Op::parameter || is_given(expr)) {
            inputs_.push_back(expr);
            input_nodes_.push_back(node);
        }
    }
}

std::vector<Value> Interpreter::run(std::span<const Value> inputs, const Context& context) {
    const std::vector<Value> values = compute_all(inputs, context, graph_.use_counts());
    return mapped(graph_.roots(), [&](Graph::Index root) { return values[root]; });
}

std::vector<Value> Interpreter::trace(std::span<const Value> inputs, const Context& context) {
    std::vector<Graph::Index> uses = graph_.use_counts();
    for (Graph::Index& count : uses) ++count;
    return compute_all(inputs, context, std::move(uses));
}

std::vector<Value> Interpreter::compute_all(std::span<const Value> inputs, const Context& context,
                                            std::vector<Graph::Index> uses_left) {
    std::vector<Value> values(graph_.size());
    std::vector<Value> operands;
    std::size_t next_input = 0;
    for (Graph::Index node = 0; node < graph_.size(); ++node) {
        if (next_input < input_nodes_.size() && input_nodes_[next_input] == node) {
            values[node] = inputs[next_input++];
            continue;
        }
        operands.clear();
        for (const Graph::Index operand : graph_.operands(node)) {
            operands.push_back(values[operand]);
            if (--uses_left[operand] == 0) values[operand] = {};
        }
        values[node] = compute({graph_[node], operands, context});
    }
    return values;
}

Value Interpreter::compute(const Call& call) {
    const OpInfo& row = call.node.info();
    if (row.family == Family::leaf) return compute_leaf(call);
    if (row.kernel) return rounded(call, run_custom_kernel(call));
    const bool on_integers = detail::working_dtype(call.node) == DType::i64;
    const auto is_real = [](const Value& operand) { return operand.holds<double>(); };
    if (row.value && call.node.rank() == 0 && !on_integers &&
        std::ranges::all_of(call.operands, is_real))
        return compute_scalar(call);
    if (const linalg::Routine* routine = linalg::find_routine(row.op))
        return apply_routine(*routine, call);
    switch (call.node.op()) {
        case Op::reshape:
            if (count(call.result_extents()) != count(call.extents(0)))
                throw ShapeError{fmt::format("reshape cannot turn {} into {}",
                                             to_string(call.extents(0)),
                                             to_string(call.result_extents()))};
            return call.operands[0];
        case Op::tuple:
            return Value{std::vector<Value>(call.operands.begin(), call.operands.end())};
        case Op::project: return compute_element(call);
        case Op::scan: return compute_loop(call);
        default: break;
    }
    if (row.definition && !row.value) return compute_definition(call);
    return on_integers ? rounded(call, compute_entries<Integer>(call))
                       : rounded(call, compute_entries<double>(call));
}

Value Interpreter::compute_scalar(const Call& call) {
    arguments_.clear();
    for (const Value& operand : call.operands) arguments_.push_back(operand.numbers().front());
    return round_to(call.context.precision(call.node.dtype()), call.node.info().value(arguments_));
}

Interpreter& Interpreter::nested(const Expr& node) {
    std::unique_ptr<Interpreter>& interpreter = nested_[node];
    if (interpreter) return *interpreter;
    // A definition is built on parameters, since it could see through the operands themselves.
    Operands parameters;
    for (const Expr& x : node.operands())
        parameters.push_back(x.op() == Op::constant
                                 ? x
                                 : make(Op::parameter, {},
                                        Parameter{static_cast<int>(parameters.size()), x.type()}));
    const Expr root = node.op() == Op::scan ? detail::with_wide_totals(node.attribute<Loop>()).body
                                            : node.info().definition(rebuild(node, parameters));
    interpreter =
        std::make_unique<Interpreter>(std::span{&root, 1}, [](const Expr&) { return false; });
    return *interpreter;
}

Value Interpreter::compute_definition(const Call& call) {
    Interpreter& definition = nested(call.node);
    const auto value_of = [&](const Expr& input) {
        return call.operands[input.attribute<Parameter>().position];
    };
    return definition.run(mapped(definition.inputs(), value_of), call.context).front();
}

Value Interpreter::compute_element(const Call& call) const {
    const Value& element = call.operands[0].elements()[call.node.attribute<Position>().value];
    if (!detail::is_stack(call.node) || !call.node.operand(0).attribute<Loop>().bounded ||
        passed_stacks_.contains(call.node))
        return element;
    return entries_of(element, 0,
                      checked_size(call.result_extents(), sizeof(double), "the record of a loop"));
}

Value Interpreter::compute_loop(const Call& call) {
    const auto& loop = call.node.attribute<Loop>();
    const std::int64_t length = call.context.extents({loop.length}).front();
    const auto states = static_cast<std::size_t>(loop.states);
    Interpreter& body = nested(call.node);

    std::vector<std::variant<Numbers, Integers>> stacks;
    for (const Type& type : std::span{call.node.type().elements}.subspan(states)) {
        const Extents extents = loop.bounded ? Extents{0} : call.context.extents(type.shape);
        if (type.dtype == DType::i64)
            stacks.emplace_back(call.zeros<Integer>(extents));
        else
            stacks.emplace_back(call.zeros(extents));
    }
    std::vector<std::size_t> item_sizes;
    for (const Expr& sequence : call.node.operands().subspan(states, loop.sequences))
        item_sizes.push_back(
            count(call.context.extents({sequence.shape().begin() + 1, sequence.shape().end()})));

    std::vector<Value> parameters(call.operands.begin(), call.operands.end());
    const auto read_bound = [&] {
        return loop.bounded ? std::max<Integer>(parameters[0].entries<Integer>().front(), 0)
                            : length;
    };
    std::int64_t bound = read_bound();
    if (bound > length && detail::has_fixed_bound(loop)) throw detail::limit_reached(length);
    std::int64_t step = 0;
    std::vector<Value> inputs;
    for (; step < std::min(bound, length); ++step) {
        const auto position = static_cast<std::size_t>(loop.reverse ? bound - 1 - step : step);
        for (std::size_t i = states; const std::size_t size : item_sizes) {
            parameters[i] = entries_of(call.operands[i], position * size, size);
            ++i;
        }
        inputs.clear();
        for (const Expr& input : body.inputs())
            inputs.push_back(parameters[input.attribute<Parameter>().position]);
        const Value next = body.run(inputs, call.context).front();

        for (std::size_t i = 0; i < stacks.size(); ++i) {
            const Value& row = i < states ? parameters[i] : next.elements()[i];
            std::visit([&](auto& stack) { put_row(stack, position, row); }, stacks[i]);
        }
        std::copy_n(next.elements().begin(), states, parameters.begin());
        if (!loop.reverse) bound = read_bound();
    }
    if (bound > length) throw detail::limit_reached(length);

    parameters.resize(states);
    if (loop.bounded) parameters[0] = step;
    for (auto& stack : stacks)
        std::visit([&](auto& rows) { parameters.emplace_back(std::move(rows)); }, stack);
    // The body has kept its totals in f64.
    for (std::size_t i = 0; i < states; ++i) {
        const DType dtype = call.context.precision(call.node.type().elements[i].dtype);
        if (dtype == DType::f32) parameters[i] = rounded_to(dtype, copy_of(parameters[i]));
    }
    return Value{std::move(parameters)};
}

}  // namespace teq::reference
