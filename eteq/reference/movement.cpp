// Evaluates the ops that only move entries. A slice and a gather both come down to a list of
// positions along one axis: x[1:6:2] picks 1, 3 and 5. Their transposes add into zeros at the same
// positions.

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/reference/operations.hpp"

namespace teq::reference {
namespace {

/// Positions along one axis of a whole tensor: a list for each entry of its first `batch` axes.
struct Picks {
    std::size_t axis;
    std::size_t batch;
    std::vector<std::size_t> positions;
};

Picks window_picks(const Call& call) {
    const auto& window = call.node.attribute<Window>();
    const std::int64_t whole = call.context.value(window.whole);
    const Extents sizes = call.context.extents(window.sizes);
    Extents positions{call.context.value(window.start)};
    for (std::size_t k = 0; k < sizes.size(); ++k) {
        Extents longer;
        for (const std::int64_t start : positions)
            for (std::int64_t i = 0; i < sizes[k]; ++i)
                longer.push_back(start + i * window.steps[k]);
        positions = std::move(longer);
    }
    for (const std::int64_t position : positions)
        if (position < 0 || position >= whole)
            throw ShapeError{fmt::format("index {} is outside an axis of size {} = {}", position,
                                         window.whole.to_string(), whole)};
    return {static_cast<std::size_t>(window.axis), 0, {positions.begin(), positions.end()}};
}

Picks index_picks(const Call& call) {
    const auto& indexed = call.node.attribute<Indexed>();
    const std::int64_t whole = call.context.value(indexed.whole);
    const Value indices = call.operand<Integer>(1);
    Picks picks{
        static_cast<std::size_t>(indexed.axis), static_cast<std::size_t>(indexed.batch), {}};
    for (const Integer index : indices.entries<Integer>()) {
        if (index < -whole || index >= whole)
            throw ValueError{fmt::format("index {} is outside an axis of size {}", index, whole)};
        picks.positions.push_back(static_cast<std::size_t>(index < 0 ? index + whole : index));
    }
    return picks;
}

/// Calls `visit` with the offset in the whole tensor of each picked entry, in their order.
template <class Visit>
void for_each_pick(const Picks& picks, std::span<const std::int64_t> whole, Visit visit) {
    const std::size_t batches = count(whole.first(picks.batch));
    const std::size_t rows = count(whole.first(picks.axis));
    const std::size_t inner = count(whole.subspan(picks.axis + 1));
    const auto length = static_cast<std::size_t>(whole[picks.axis]);
    for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t each = picks.positions.size() / batches;
        const std::size_t batch = row / (rows / batches);
        for (const std::size_t position : std::span{picks.positions}.subspan(batch * each, each))
            for (std::size_t i = 0; i < inner; ++i) visit((row * length + position) * inner + i);
    }
}

}  // namespace

template <class T>
std::vector<T> select(const Call& call) {
    const Op op = call.node.op();
    std::vector<T> result = call.zeros<T>();
    const Picks picks =
        op == Op::slice || op == Op::unslice ? window_picks(call) : index_picks(call);
    const Value operand = call.operand<T>(0);
    const auto x = operand.entries<T>();
    std::size_t next = 0;
    if (op == Op::slice || op == Op::gather)
        for_each_pick(picks, call.extents(0), [&](std::size_t at) { result[next++] = x[at]; });
    else
        for_each_pick(picks, call.result_extents(),
                      [&](std::size_t at) { result[at] = plus(result[at], x[next++]); });
    return result;
}

template <class T>
std::vector<T> join(const Call& call) {
    const Extents extents = call.result_extents();
    const auto axis = static_cast<std::size_t>(call.node.attribute<Along>().axes.front());
    const std::size_t rows = count(std::span{extents}.first(axis));
    std::vector<T> result = call.zeros<T>(extents);
    for (std::size_t i = 0, start = 0; i < call.operands.size() && rows > 0; ++i) {
        const Value part = call.operand<T>(i);
        const std::size_t length = part.entries<T>().size() / rows;
        for (std::size_t row = 0; row < rows; ++row)
            std::ranges::copy(part.entries<T>().subspan(row * length, length),
                              result.data() + row * (result.size() / rows) + start);
        start += length;
    }
    return result;
}

template Numbers select(const Call&);
template Integers select(const Call&);
template Numbers join(const Call&);
template Integers join(const Call&);

}  // namespace teq::reference
