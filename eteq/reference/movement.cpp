// Evaluates the ops that only move entries. A slice and a gather both come down to a list of
// positions along one axis: x[1:6:2] picks 1, 3 and 5. Their transposes add into zeros at the same
// positions.

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/reference/operations.hpp"

namespace teq::reference {
namespace {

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

}  // namespace

template <class T>
std::vector<T> select(const Call& call) {
    const Op op = call.node.op();
    std::vector<T> result = call.zeros<T>();
    const Picks picks = op == Op::slice || op == Op::unslice
                            ? window_picks(call.node.attribute<Window>(), call.context.sizes)
                            : index_picks(call);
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
