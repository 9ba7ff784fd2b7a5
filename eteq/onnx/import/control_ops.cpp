// Converts If, Loop, Scan and the ops on sequences. An If becomes `where`, unless its condition is
// known before the model runs. A Loop becomes a `scan` if its length is known, a `while_loop` if it
// stacks nothing, and otherwise is unrolled. A sequence is a list that exists only during the
// import.

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <teq/loop.hpp>

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"

namespace teq::onnx {
namespace {

constexpr std::int64_t max_unrolled_steps = 10'000;

/// A condition on parameters is not known, since training changes them.
std::optional<bool> known_truth(const Call& call, const Expr& condition) {
    const Graph graph{condition};
    for (const Expr& node : graph)
        if (node.op() == Op::symbol && is_real(node.dtype()) &&
            call.scope().importer().weights().contains(node.attribute<Symbol>().name))
            return {};
    const auto entries = call.folder().numbers(condition);
    return entries ? std::optional{entries->at(0) != 0} : std::nullopt;
}

const Expr& tensor_of(const Value& value) {
    if (value.kind != Value::Kind::tensor)
        throw UnsupportedError{"a sequence or an optional cannot be chosen while the model runs"};
    return value.tensor;
}

std::vector<Expr> tensors_of(std::span<const Value> values) { return mapped(values, tensor_of); }

/// The tensors, with the element types of `like`.
Results typed_like(std::span<const Expr> tensors, std::span<const Value> like) {
    Results values;
    for (std::size_t k = 0; k < tensors.size(); ++k)
        values.emplace_back(tensors[k], like[k].element);
    return values;
}

/// The condition on which to run a subgraph, or none if it is known to hold.
Expr unless_certain(const Call& call, const Expr& condition) {
    return known_truth(call, condition).value_or(false) ? Expr{} : condition;
}

/// If sizes decide the condition, they can decide the result's shape too.
Expr either(const Call& call, const Expr& condition, Expr then, Expr otherwise) {
    if (then.rank() != otherwise.rank())
        throw ShapeError{"its branches give different numbers of axes"};
    for (int axis = 0; axis < then.rank(); ++axis) {
        const Dim a = then.dim(axis);
        const Dim b = otherwise.dim(axis);
        if (a == b) continue;
        const auto holds = call.folder().sizes(condition);
        if (!holds && !a.always_equals(b)) throw ShapeError{"its branches give different shapes"};
        const Dim size = holds ? b + holds->at(0) * (a - b) : a;
        then = cropped(pad(then, axis, 0, (b - a).at_least(0)), axis, 0, size);
        otherwise = cropped(pad(otherwise, axis, 0, (a - b).at_least(0)), axis, 0, size);
    }
    return where(condition, then, otherwise);
}

Results branch(const Call& call) {
    const Expr condition = with_shape(call[0], {});
    const auto run = [&](bool side, const Expr& taken) {
        return call.scope().run(call.subgraph(side ? "then_branch" : "else_branch"), {}, taken);
    };
    call.ignore({"then_branch", "else_branch"});
    if (const auto truth = known_truth(call, condition)) return run(*truth, {});
    Results results = run(true, condition);
    for (std::size_t k = 0; const Value& otherwise : run(false, ~condition)) {
        Value& result = results.at(k++);
        result.tensor = either(call, condition, tensor_of(result), tensor_of(otherwise));
    }
    return results;
}

/// One step of a Loop: the condition, the carried values, then those to be stacked. `starts` says
/// whether the loop takes any step.
Results loop_step(const Call& call, const Expr& step, const std::vector<Value>& carried,
                  const Expr& starts = {}) {
    Results results = call.scope().run(
        call.subgraph("body"),
        detail::joined<Value>(
            {{step, ElementType::i64}, {literal({1}, {}, DType::boolean), ElementType::boolean}},
            carried),
        starts);
    if (results.size() <= carried.size()) throw ValueError{"its body has too few outputs"};
    return results;
}

/// The condition and the carried values after a step, from the first of its results.
std::vector<Expr> next_states(const Results& results, std::span<const Expr> states) {
    std::vector<Expr> next = tensors_of(std::span{results}.first(states.size()));
    next[0] = reshape(next[0], {});
    for (std::size_t k = 0; k < states.size(); ++k)
        if (!std::ranges::equal(next[k].shape(), states[k].shape(), detail::fits))
            throw UnsupportedError{"a carried value changes its shape"};
    return next;
}

/// A loop of a known length, whose condition always holds.
Results loop_as_scan(const Call& call, const Expr& condition, const std::vector<Value>& carried) {
    const Dim length = call.sizes(0).at(0);
    const Expr starts = unless_certain(call, Expr{length} > 0);
    Results last;
    const auto advance = [&](std::span<const Expr> states, std::span<const Expr> items) {
        last = loop_step(call, items[0], typed_like(states.subspan(1), carried), starts);
        Step step{next_states(last, states), tensors_of(std::span{last}.subspan(states.size()))};
        if (!known_truth(call, condition & step.states[0]).value_or(false))
            throw UnsupportedError{"its number of steps depends on data"};
        return step;
    };
    const Step whole =
        scan(advance, detail::joined({condition}, tensors_of(carried)), {arange(length)});
    Results results = typed_like(detail::joined(whole.states, whole.outputs), last);
    results.erase(results.begin());
    return results;
}

/// A loop that stacks nothing. A greatest number of steps that is missing, comes from data, or is
/// so large as to mean none, gives way to the usual limit.
Results loop_as_while(const Call& call, const Expr& condition, const std::vector<Value>& carried) {
    WhileOptions options;
    const auto most = call.has(0) ? call.folder().sizes(call[0]) : std::nullopt;
    if (most && most->at(0).literal().value_or(0) <= std::numeric_limits<int>::max())
        options = {most->at(0).at_least(0), true};
    const auto goes_on = [&](States states) {
        return call.has(0) && !options.stop_at_limit
                   ? states[1] & (states[0] < reshape(call[0], {}))
                   : states[1];
    };
    const Expr starts = unless_certain(call, condition & (reshape(call.input_or(0, 1), {}) > 0));
    Results last;
    const auto advance = [&](States states) {
        last = loop_step(call, states[0], typed_like(states.subspan(2), carried), starts);
        if (last.size() > carried.size() + 1)
            throw UnsupportedError{"the length of its outputs depends on data"};
        return detail::joined({states[0] + 1}, next_states(last, states.subspan(1)));
    };
    const std::vector<Expr> finals =
        while_loop(goes_on, advance,
                   detail::joined({cast(0, DType::i64), call.scope().and_runs(condition)},
                                  tensors_of(carried)),
                   options);
    return typed_like(std::span{finals}.subspan(2), std::span{last}.subspan(1));
}

/// Serves loops that carry sequences, change shapes, or end by a condition that is known.
Results loop_unrolled(const Call& call, Expr condition, const std::vector<Value>& starts) {
    const auto length = call.has(0) ? call.sizes(0).at(0).literal() : max_unrolled_steps + 1;
    Results carried{starts.begin(), starts.end()};
    std::vector<std::vector<Value>> stacked;
    for (std::int64_t step = 0; !length || step < *length; ++step) {
        const auto goes_on = known_truth(call, condition);
        if (!goes_on || !length) throw UnsupportedError{"its number of steps depends on data"};
        if (!*goes_on) break;
        if (step == max_unrolled_steps)
            throw LimitError{fmt::format("it would be unrolled over {} steps", max_unrolled_steps)};
        const Results next = loop_step(call, cast(step, DType::i64), carried);
        condition = tensor_of(next[0]);
        std::copy_n(next.begin() + 1, carried.size(), carried.begin());
        stacked.resize(next.size() - 1 - carried.size());
        for (std::size_t k = 0; k < stacked.size(); ++k)
            stacked[k].push_back(next[1 + carried.size() + k]);
    }
    for (const auto& items : stacked)
        carried.emplace_back(stack(tensors_of(items)), items[0].element);
    return carried;
}

Results loop_node(const Call& call) {
    const Expr condition = reshape(call.input_or(1, literal({1}, {}, DType::boolean)), {});
    std::vector<Value> carried;
    for (std::size_t i = 2; i < call.inputs().size(); ++i) carried.push_back(call.inputs()[i]);
    for (const auto form : {loop_as_scan, loop_as_while}) {
        try {
            return form(call, condition, carried);
        } catch (const Error&) {
            continue;
        }
    }
    return loop_unrolled(call, condition, carried);
}

Results scan_node(const Call& call) {
    if (call.opset() < 9) throw UnsupportedError{"the batched Scan of opset 8 is not supported"};
    const std::vector<Expr> inputs = call.tensors();
    const std::int64_t count = std::ssize(inputs) - call.count("num_scan_inputs");
    if (count < 0) throw ValueError{"it has too few inputs"};
    const auto entry = [&](std::string_view name, std::size_t k) {
        return call.has(name) ? static_cast<int>(call.integers(name).at(k)) : 0;
    };
    const auto directed = [&](const Expr& x, std::string_view name, std::size_t k) {
        return entry(name, k) == 0 ? x : slice(x, 0, {.step = -1});
    };
    std::vector<Expr> sequences;
    for (std::size_t k = 0; count + k < inputs.size(); ++k)
        sequences.push_back(directed(move_axis(inputs[count + k], entry("scan_input_axes", k), 0),
                                     "scan_input_directions", k));

    const Dim length = sequences.front().dim(0);
    for (Expr& sequence : sequences) sequence = with_size(sequence, 0, length);

    const Expr starts = unless_certain(call, Expr{length} > 0);
    Results last;
    const auto advance = [&](std::span<const Expr> states, std::span<const Expr> items) {
        const auto arguments =
            detail::joined<Expr>({states.begin(), states.end()}, {items.begin(), items.end()});
        last =
            call.scope().run(call.subgraph("body"), typed_like(arguments, call.inputs()), starts);
        std::vector<Expr> next = tensors_of(last);
        if (std::ssize(next) < count) throw ValueError{"its body has too few outputs"};
        for (std::size_t k = 0; k < states.size(); ++k)
            for (int axis = 0; axis < states[k].rank(); ++axis)
                next[k] = with_size(next[k], axis, states[k].dim(axis));
        return Step{{next.begin(), next.begin() + count}, {next.begin() + count, next.end()}};
    };
    Step whole = scan(advance, {inputs.begin(), inputs.begin() + count}, sequences);
    for (std::size_t k = 0; k < whole.outputs.size(); ++k)
        whole.states.push_back(move_axis(directed(whole.outputs[k], "scan_output_directions", k), 0,
                                         entry("scan_output_axes", k)));
    return typed_like(whole.states, last);
}

/// The position that input i names in a sequence, which may be up to `last`.
std::int64_t sequence_position(const Call& call, std::size_t i, std::int64_t last) {
    const std::int64_t given = call.has(i) ? call.sizes(i).at(0).value() : last;
    const std::int64_t position = given < 0 ? given + std::ssize(call.sequence(0)) : given;
    if (position < 0 || position > last)
        throw ValueError{fmt::format("the position {} is outside its sequence", given)};
    return position;
}

Results sequence_insert(const Call& call) {
    std::vector<Value> items = call.sequence(0);
    items.insert(items.begin() + sequence_position(call, 2, std::ssize(items)), call.value(1));
    return Value{std::move(items)};
}

Results sequence_erase(const Call& call) {
    std::vector<Value> items = call.sequence(0);
    items.erase(items.begin() + sequence_position(call, 1, std::ssize(items) - 1));
    return Value{std::move(items)};
}

Results sequence_joined(const Call& call) {
    const std::vector<Expr> parts = tensors_of(call.sequence(0));
    const bool stacks = call.flag("new_axis");
    const int axis = call.axis(parts.at(0).rank() + (stacks ? 1 : 0), 0);
    return Value{stacks ? stack(parts, axis) : concat(parts, axis), call.sequence(0)[0].element};
}

Results sequence_map(const Call& call) {
    Results results(call.node().outputs.size(), Value{std::vector<Value>{}});
    call.ignore({"body"});
    for (std::size_t k = 0; k < call.sequence(0).size(); ++k) {
        std::vector<Value> arguments;
        for (const Value& input : call.inputs())
            arguments.push_back(input.kind == Value::Kind::sequence ? input.items.at(k) : input);
        for (std::size_t j = 0;
             const Value& item : call.scope().run(call.subgraph("body"), arguments))
            results.at(j++).items.push_back(item);
    }
    return results;
}

}  // namespace

Converters control_converters() {
    using C = const Call&;
    return {
        {"If", branch},
        {"Loop", loop_node},
        {"Scan", scan_node},
        {"SequenceEmpty",
         [](C c) {
             c.ignore({"dtype"});
             return Value{std::vector<Value>{}};
         }},
        {"SequenceConstruct", [](C c) { return Value{c.inputs()}; }},
        {"SequenceAt",
         [](C c) { return c.sequence(0)[sequence_position(c, 1, std::ssize(c.sequence(0)) - 1)]; }},
        {"SequenceLength",
         [](C c) { return Value{cast(c.sequence(0).size(), DType::i64), ElementType::i64}; }},
        {"SequenceInsert", sequence_insert},
        {"SequenceErase", sequence_erase},
        {"SequenceMap", sequence_map},
        {"ConcatFromSequence", sequence_joined},
        {"Optional", [](C c) { return c.value(0); }},
        {"OptionalGetElement", [](C c) { return c.value(0); }},
        {"OptionalHasElement",
         [](C c) { return literal({c.has(0) ? 1.0 : 0.0}, {}, DType::boolean); }},
    };
}

}  // namespace teq::onnx
