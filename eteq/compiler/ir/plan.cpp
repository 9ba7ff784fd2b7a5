#include "eteq/compiler/ir/plan.hpp"

#include <limits>
#include <numeric>
#include <ranges>

#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"

namespace teq::compiler {
namespace {

using Kind = Operation::Kind;

bool operation_moves(const Kernel& kernel, OperationId id, Variable axis) {
    std::vector<bool> moving(id + 1);
    const auto moves = [&](OperationId k) -> bool { return k != none && moving[k]; };
    for (OperationId k = 0; k <= id; ++k) {
        const Operation& each = kernel.formula[k];
        // A load's guard is left out: nothing uses the value where it fails.
        moving[k] = each.is_load() ? each.access.varies_with(axis) || moves(each.access.indirect)
                                   : each.affine.coefficient(axis) != 0 ||
                                         std::ranges::any_of(each.operands, moves);
    }
    return moving[id];
}

Kernel constant_kernel(DType dtype, double number) {
    return {.formula = {{.kind = Kind::constant, .dtype = dtype, .number = number}}, .value = 0};
}

}  // namespace

std::int64_t volume(const Extents& extents) {
    return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
}

std::int64_t Buffer::size() const { return volume(extents); }

std::int64_t Buffer::bytes() const {
    return size() * static_cast<std::int64_t>(element_bytes(dtype));
}

void Buffer::lay_out(std::span<const int> order) {
    strides.assign(extents.size(), 0);
    std::int64_t stride = 1;
    for (const int dimension : std::views::reverse(order))
        strides[dimension] = std::exchange(stride, stride * extents[dimension]);
}

void Buffer::lay_out_row_major() { lay_out(detail::consecutive(static_cast<int>(extents.size()))); }

bool Buffer::may_be_row_major() const {
    std::int64_t stride = 1;
    for (std::size_t k = strides.size(); k-- > 0; stride *= extents[k])
        if (extents[k] > 1 && strides[k] != stride) return false;
    return true;
}

std::vector<int> Buffer::order() const {
    std::vector<int> dimensions = detail::consecutive(static_cast<int>(extents.size()));
    std::ranges::sort(dimensions, {}, [&](int k) { return std::pair{-strides[k], -extents[k]}; });
    return dimensions;
}

bool Access::varies_with(Variable variable) const {
    return std::ranges::any_of(index,
                               [&](const Affine& each) { return each.coefficient(variable) != 0; });
}

Access Access::at(const Index& offsets) const {
    Access element = *this;
    for (std::size_t k = 0; k < offsets.size(); ++k)
        element.index[index.size() - offsets.size() + k].add(offsets[k], 1);
    return element;
}

std::int64_t Kernel::points() const {
    std::int64_t count = 1;
    for (const Axis& axis : axes) count *= axis.size;
    return count;
}

std::int64_t Kernel::size_of(Variable axis) const {
    const auto found = std::ranges::find(axes, axis, &Axis::variable);
    return found == axes.end() ? 1 : found->size;
}

std::vector<const Access*> Kernel::loads() const {
    std::vector<const Access*> accesses;
    for (const Operation& operation : formula)
        if (operation.is_load()) accesses.push_back(&operation.access);
    return accesses;
}

std::vector<const Access*> Kernel::outputs() const {
    std::vector<const Access*> all;
    for (const Write& write : other_writes) all.push_back(&write.output);
    all.push_back(&output);
    return all;
}

std::vector<const Access*> Kernel::accesses() const { return detail::joined(loads(), outputs()); }

bool Kernel::moves(const Access& access, Variable axis) const {
    return access.varies_with(axis) ||
           (access.indirect != none && operation_moves(*this, access.indirect, axis));
}

std::int64_t Kernel::reach(const Access& access) const {
    std::int64_t count = 1;
    for (const Axis& axis : axes)
        if (moves(access, axis.variable)) count *= axis.size;
    return count;
}

bool Kernel::is_product() const {
    constexpr std::int64_t least_reuse = 4;
    return has_reduction() && std::ranges::all_of(loads(), [&](const Access* load) {
               return reach(*load) * least_reuse <= points();
           });
}

double Kernel::point_cost() const {
    double cost = 1;
    for (const Operation& operation : formula)
        if (operation.kind == Kind::apply) cost += operation.op->facts.cost;
    return cost;
}

std::vector<std::int64_t> Kernel::breaks(const Axis& axis) const {
    std::vector<std::int64_t> positions;
    if (is_bundle) return positions;
    for (const Operation& operation : formula) {
        const std::int64_t slope = operation.affine.coefficient(axis.variable);
        if (!operation.is_condition() || operation.affine.terms().size() != 1 ||
            std::abs(slope) != 1)
            continue;
        const std::int64_t root = -operation.affine.offset() * slope;
        if (slope > 0 || operation.kind == Kind::vanishes) positions.push_back(root);
        if (slope < 0 || operation.kind == Kind::vanishes) positions.push_back(root + 1);
    }
    std::erase_if(positions,
                  [&](std::int64_t position) { return position <= 0 || position >= axis.size; });
    sort_distinct(positions);
    return positions;
}

void Kernel::for_each_access(const std::function<void(Access&)>& change) {
    for (Operation& operation : formula)
        if (operation.is_load()) change(operation.access);
    for (Write& write : other_writes) change(write.output);
    change(output);
}

void Kernel::substitute(Variable variable, const Affine& replacement) {
    for (Operation& operation : formula)
        operation.affine = operation.affine.with(variable, replacement);
    for_each_access([&](Access& access) {
        for (Affine& each : access.index) each = each.with(variable, replacement);
    });
}

void Step::for_each_access(const std::function<void(const Access&, bool)>& visit) const {
    if (const auto* kernel = std::get_if<Kernel>(this)) {
        for (const Access* load : kernel->loads()) visit(*load, false);
        if (kernel->accumulates) visit(kernel->output, false);
        for (const Access* output : kernel->outputs()) visit(*output, true);
    } else if (const auto* call = std::get_if<Call>(this)) {
        for (const Access& input : call->inputs) visit(input, false);
        for (const Access& output : call->outputs) visit(output, true);
    } else {
        const auto& repeat = std::get<Repeat>(*this);
        if (repeat.bound) {
            visit(repeat.bound->first, false);
            visit(repeat.bound->taken, true);
        }
        for (const Carried& state : repeat.carried) {
            visit({state.outside}, false);
            visit({state.current}, true);
            visit({state.next}, false);
            visit({state.outside}, true);
        }
        for (const Step& step : repeat.steps) step.for_each_access(visit);
    }
}

Access Plan::new_buffer(DType dtype, Extents extents, Expr origin) {
    Access first{static_cast<BufferId>(buffers.size()), Index(extents.size())};
    buffers.push_back(
        {.dtype = concrete(dtype), .extents = std::move(extents), .origin = std::move(origin)});
    return first;
}

Access Plan::row_major_buffer_for(const Expr& node, Buffer::Kind kind, int source) {
    Access first = buffer_for(node);
    buffers.back().kind = kind;
    buffers.back().source = source;
    buffers.back().lay_out_row_major();
    return first;
}

Access Plan::buffer_over(std::span<const Axis> axes, DType dtype) {
    const Access first = new_buffer(dtype, mapped(axes, &Axis::size));
    buffers.back().lay_out_row_major();
    return first.at(mapped(axes, [](const Axis& axis) { return Affine::of(axis.variable); }));
}

Index Plan::new_axes(Kernel& kernel, const Extents& sizes) {
    Index index;
    for (const std::int64_t size : sizes) {
        if (size != 1) kernel.axes.push_back({new_variable(), size});
        index.push_back(size == 1 ? Affine{} : Affine::of(kernel.axes.back().variable));
    }
    return index;
}

BufferId Plan::storage(BufferId buffer) const {
    return buffers[buffer].kind == Buffer::Kind::view ? buffers[buffer].source : buffer;
}

Affine Plan::address(const Access& access) const {
    Affine offset;
    for (std::size_t k = 0; k < access.index.size(); ++k)
        offset.add(access.index[k], buffers[access.buffer].strides[k]);
    return offset;
}

std::int64_t Plan::stride(const Access& access, Variable axis) const {
    std::int64_t total = 0;
    for (std::size_t k = 0; k < access.index.size(); ++k)
        total += access.index[k].coefficient(axis) * buffers[access.buffer].strides[k];
    return total;
}

std::int64_t Plan::leading_stride(const Kernel& kernel, Variable axis) const {
    const Access* leading = &kernel.output;
    if (kernel.reduces(axis))
        for (const Access* load : kernel.loads())
            if (!leading->varies_with(axis) ||
                (load->varies_with(axis) && kernel.reach(*load) > kernel.reach(*leading)))
                leading = load;
    return std::abs(stride(*leading, axis));
}

Operation Plan::load(Access access) const {
    return {.kind = Kind::load, .dtype = buffers[access.buffer].dtype, .access = std::move(access)};
}

Kernel Plan::fill(const Access& place, const Extents& sizes, double number) {
    Kernel kernel = constant_kernel(buffers[place.buffer].dtype, number);
    kernel.output = place.at(new_axes(kernel, sizes));
    return kernel;
}

Kernel Plan::fill_output(const Kernel& reduction) const {
    const DType dtype = buffers[reduction.output.buffer].dtype;
    Kernel kernel = constant_kernel(dtype, identity_of(reduction.combine, dtype));
    kernel.output = reduction.output;
    std::ranges::copy_if(reduction.axes, std::back_inserter(kernel.axes),
                         [&](const Axis& axis) { return !reduction.reduces(axis.variable); });
    return kernel;
}

Kernel Plan::transfer(std::vector<Axis> axes, const Access& from, const Access& to) const {
    return {.axes = std::move(axes),
            .formula = {load(from), {Kind::convert, buffers[to.buffer].dtype, {0}}},
            .value = 1,
            .output = to};
}

void for_each_kernel(std::span<Step> steps, const std::function<void(Kernel&, const Loops&)>& visit,
                     const Loops& around) {
    for (Step& step : steps) {
        if (auto* kernel = std::get_if<Kernel>(&step)) visit(*kernel, around);
        if (auto* repeat = std::get_if<Repeat>(&step)) {
            Loops inner = around;
            inner.push_back(repeat);
            for_each_kernel(repeat->steps, visit, inner);
        }
    }
}

void expand_kernels(std::vector<Step>& steps,
                    const std::function<void(Kernel, std::vector<Step>&)>& expand) {
    for (Step& step : std::exchange(steps, {})) {
        if (auto* repeat = std::get_if<Repeat>(&step)) expand_kernels(repeat->steps, expand);
        if (auto* kernel = std::get_if<Kernel>(&step))
            expand(std::move(*kernel), steps);
        else
            steps.push_back(std::move(step));
    }
}

double identity_of(Op combine, DType dtype) {
    const double largest = dtype == DType::i64 ? 0x1p63 : std::numeric_limits<double>::infinity();
    if (combine == Op::maximum) return -largest;
    if (combine == Op::minimum) return largest;
    return combine == Op::mul ? 1 : 0;
}

}  // namespace teq::compiler
