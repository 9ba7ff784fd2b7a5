#include "eteq/onnx/import/call.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <teq/evaluate.hpp>

#include "eteq/onnx/import/importer.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/max_rank.hpp"

namespace teq::onnx {
namespace {

template <class Entries>
Entries required_early(std::optional<Entries> entries, const Node& node, std::size_t input) {
    if (!entries)
        throw UnsupportedError{fmt::format(
            "its input '{}' must be known before the model runs, but depends on data or on a size "
            "that is not fixed",
            node.inputs[input])};
    return std::move(*entries);
}

}  // namespace

std::int64_t Call::opset() const { return scope_.importer().opset(); }

ConstantFolder& Call::folder() const { return scope_.importer().folder(); }

bool Call::has(std::size_t i) const {
    return i < inputs_.size() && inputs_[i].kind != Value::Kind::absent;
}

const Value& Call::value(std::size_t i) const {
    if (!has(i)) throw ValueError{fmt::format("its input {} is missing", i)};
    return inputs_[i];
}

const Expr& Call::operator[](std::size_t i) const {
    if (value(i).kind != Value::Kind::tensor)
        throw ValueError{fmt::format("its input '{}' is not a tensor", node_.inputs[i])};
    return inputs_[i].tensor;
}

Expr Call::input_or(std::size_t i, const Expr& otherwise) const {
    return has(i) ? (*this)[i] : otherwise;
}

std::vector<Expr> Call::tensors() const {
    std::vector<Expr> all{(*this)[0]};
    for (std::size_t i = 1; i < inputs_.size(); ++i) all.push_back((*this)[i]);
    return all;
}

const std::vector<Value>& Call::sequence(std::size_t i) const {
    if (value(i).kind != Value::Kind::sequence)
        throw ValueError{fmt::format("its input '{}' is not a sequence", node_.inputs[i])};
    return inputs_[i].items;
}

Shape Call::sizes(std::size_t i) const {
    return required_early(folder().sizes((*this)[i]), node_, i);
}

std::vector<double> Call::numbers(std::size_t i) const {
    return required_early(folder().numbers((*this)[i]), node_, i);
}

Shape Call::listed(std::string_view name, std::size_t i) const {
    if (has(i)) return sizes(i);
    const Extents list = integers(name);
    return {list.begin(), list.end()};
}

std::vector<int> Call::axes(std::size_t i) const { return to_axes(extents(listed("axes", i))); }

const NodeAttribute* Call::find(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    if (found == node_.attributes.end()) return nullptr;
    read_.emplace(name);
    return &found->second;
}

void Call::refuse_attribute(std::string_view name) {
    throw ValueError{fmt::format("its attribute '{}' is missing or malformed", name)};
}

std::int64_t Call::integer(std::string_view name, std::int64_t otherwise) const {
    return has(name) ? get<std::int64_t>(name) : otherwise;
}

bool Call::flag(std::string_view name, bool otherwise) const {
    return has(name) ? get<std::int64_t>(name) != 0 : otherwise;
}

std::int64_t Call::count(std::string_view name, std::int64_t otherwise) const {
    const std::int64_t value = integer(name, otherwise);
    if (value < 1 || value > std::numeric_limits<int>::max()) refuse_attribute(name);
    return value;
}

Expr Call::real(std::string_view name, double otherwise) const {
    return has(name) ? decimal(get<float>(name)) : otherwise;
}

std::string Call::text(std::string_view name, std::string_view otherwise) const {
    return has(name) ? get<std::string>(name) : std::string{otherwise};
}

Extents Call::integers(std::string_view name, const Extents& otherwise) const {
    return has(name) ? get<Extents>(name) : otherwise;
}

int Call::axis(int rank, int otherwise) const {
    return normal_axis(integer("axis", otherwise), rank);
}

const NodeGraph& Call::subgraph(std::string_view name) const {
    return *get<std::shared_ptr<const NodeGraph>>(name);
}

void Call::ignore(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) read_.emplace(name);
}

void Call::require_attributes_read() const {
    for (const auto& [name, attribute] : node_.attributes)
        if (!read_.contains(name))
            throw UnsupportedError{fmt::format("its attribute '{}' is not supported", name)};
}

Expr decimal(float value) {
    return std::isfinite(value) ? Expr{Number::parse(fmt::format("{}", value))} : Expr{value};
}

UnsupportedError unknown_choice(std::string_view name, std::string_view choice) {
    return UnsupportedError{fmt::format("the {} '{}' is not supported", name, choice)};
}

int normal_axis(std::int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        throw ShapeError{fmt::format("there is no axis {} among {}", axis, rank)};
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> to_axes(const Extents& numbers) {
    for (const std::int64_t number : numbers) normal_axis(number, detail::max_rank);
    return {numbers.begin(), numbers.end()};
}

std::vector<int> axis_range(int first, int end) {
    return detail::consecutive(std::max(end - first, 0), first);
}

Shape sizes_of(const Expr& x, int first, int end) {
    Shape sizes;
    for (int axis = first; axis < end; ++axis) sizes.push_back(x.shape().at(axis));
    return sizes;
}

Shape operator+(Shape a, const Shape& b) { return detail::joined(std::move(a), b); }

Expr along_axis(const Expr& vector, int axis, int rank) {
    return expand_dims(vector, axis_range(vector.rank(), vector.rank() + rank - axis - 1));
}

Expr cropped(const Expr& x, int axis, const Dim& start, const Dim& size) {
    if (start == 0 && size == x.dim(axis)) return x;
    return make(Op::slice, {x}, Window{axis, x.dim(axis), start, {1}, {size}});
}

Expr pad_or_crop(const Expr& x, int axis, const Dim& before, const Dim& after, const Expr& fill) {
    return cropped(pad(x, axis, before.at_least(0), after.at_least(0), fill), axis,
                   before.at_least(0) - before, before + x.dim(axis) + after);
}

Expr tabulated(const Expr& table) {
    constexpr std::int64_t max_work = 1 << 22;
    std::int64_t work = 0;
    const Graph graph{table};
    for (const Expr& node : graph) {
        const auto count = element_count(node.shape()).literal();
        if (!count || *count > max_work - work || node.has_inputs() ||
            (node.op() == Op::size && !node.attribute<Dim>().literal()))
            return table;
        work += *count;
    }
    return literal(evaluate(table).values(), table.shape(), table.dtype());
}

Expr pick_last(const Expr& x, const Expr& indices) {
    return gather(x, indices, x.rank() - 1, x.rank() - 1);
}

}  // namespace teq::onnx
