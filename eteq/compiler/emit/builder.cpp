// All loop IR is written through this class, which optimises as it goes, since LLVM's optimiser
// does not run. Asked for x*1 it returns x, and asked for a value twice it returns the first. A
// value is defined in the outermost loop in which its operands are known, and a load of a scalar
// that was just stored gives the stored value.

#include "eteq/compiler/emit/builder.hpp"

#include <bit>

#include "eteq/reference/operations.hpp"
#include "teq/ops/integers.hpp"

namespace teq::compiler {
namespace {

using Code = Value::Code;

auto fields_of(const Value& value) {
    return std::tuple{value.code,
                      value.dtype,
                      value.lanes,
                      value.op,
                      std::bit_cast<std::uint64_t>(value.number),
                      value.slot,
                      value.may_fuse};
}

}  // namespace

bool operator==(const Value& a, const Value& b) {
    return fields_of(a) == fields_of(b) && a.operands == b.operands && a.affine == b.affine;
}

std::size_t hash_value(const Value& value) {
    const auto fields = fields_of(value);
    return boost::hash_value(std::tie(fields, value.operands, value.affine));
}

Builder::Builder(Program& program) : program_{program}, open_(1) {}

std::optional<double> Builder::number(ValueId value) const {
    return (*this)[value].code == Code::constant ? std::optional{(*this)[value].number}
                                                 : std::nullopt;
}

ValueId Builder::create(Value value, int depth) {
    const auto id = static_cast<ValueId>(program_.values.size());
    if (value.code > Code::task) open_[depth].statements.emplace_back(Define{id});
    program_.values.push_back(std::move(value));
    homes_.emplace_back(depth, open_[depth].id);
    return id;
}

bool Builder::is_visible(ValueId value) const {
    const auto [home_depth, id] = homes_[value];
    return home_depth <= depth() && open_[home_depth].id == id;
}

ValueId Builder::intern(Value value, int version, int least_depth) {
    const auto [entry, added] = known_.try_emplace(Key{value, version}, none);
    if (!added && is_visible(entry->second)) return entry->second;
    for (const ValueId operand : value.operands)
        least_depth = std::max(least_depth, homes_[operand].first);
    for (const auto& [variable, coefficient] : value.affine.terms())
        least_depth = std::max(least_depth, homes_[variable].first);
    return entry->second = create(std::move(value), least_depth);
}

ValueId Builder::integer(std::int64_t value, int lanes) {
    return intern({.code = Code::constant,
                   .dtype = DType::i64,
                   .lanes = lanes,
                   .number = static_cast<double>(value),
                   .affine = value});
}

ValueId Builder::with_lanes(Value constant, int lanes) {
    constant.lanes = lanes;
    return intern(std::move(constant));
}

ValueId Builder::constant(double number, DType dtype, int lanes) {
    if (dtype == DType::i64) return integer(detail::to_integer(number), lanes);
    return intern({.code = Code::constant,
                   .dtype = dtype,
                   .lanes = lanes,
                   .number = reference::round_to(dtype, number)});
}

ValueId Builder::position(const Affine& affine, int lanes, std::int64_t step) {
    if (step == 0 || lanes == 1) {
        if (affine.is_constant()) return integer(affine.offset());
        if (affine == Affine::of(affine.terms().front().first)) return affine.terms().front().first;
        return intern({.code = Code::position, .dtype = DType::i64, .affine = affine});
    }
    return intern({.code = Code::position,
                   .dtype = DType::i64,
                   .lanes = lanes,
                   .number = static_cast<double>(step),
                   .affine = affine});
}

Affine Builder::affine(ValueId value) const {
    return number(value) ? (*this)[value].affine : Affine::of(value);
}

// Zeros here are those of identities, masks and padding, so 0*x is 0 whatever x is.
ValueId Builder::simplified(Op op, DType dtype, const Few<ValueId>& operands) {
    const ValueId a = operands.front();
    const ValueId b = operands.size() > 1 ? operands[1] : a;
    const auto either_way = [&](double wanted) {
        return number(a) == wanted ? b : number(b) == wanted ? a : none;
    };
    switch (op) {
        case Op::where:
            return number(a) ? operands[number(a) != 0 ? 1 : 2] : b == operands[2] ? b : none;
        case Op::neg: return (*this)[a].op == &info(Op::neg) ? (*this)[a].operands[0] : none;
        case Op::add: return either_way(0);
        case Op::sub:
            return number(b) == 0 ? a : number(a) == 0 ? apply(info(Op::neg), dtype, {b}) : none;
        case Op::div: return number(b) == 1 ? a : none;
        case Op::maximum:
        case Op::minimum: return is_real(dtype) ? either_way(identity_of(op, dtype)) : none;
        case Op::logical_or: return either_way(1) != none ? constant(1, dtype) : either_way(0);
        case Op::logical_and: return either_way(0) != none ? constant(0, dtype) : either_way(1);
        case Op::mul:
            if (const ValueId other = either_way(-1); other != none)
                return apply(info(Op::neg), dtype, {other});
            return either_way(0) != none ? constant(0, dtype) : either_way(1);
        default: return none;
    }
}

// A fused sum would round one of two products and not the other. Then x*x - y*y would not be 0
// where x equals y.
bool Builder::may_cancel_products(Op op, const Few<ValueId>& operands) const {
    bool only_adds_squares = op == Op::add;
    for (ValueId operand : operands) {
        while ((*this)[operand].op == &info(Op::neg)) {
            operand = (*this)[operand].operands[0];
            only_adds_squares = false;
        }
        const Value& product = (*this)[operand];
        if (product.op != &info(Op::mul)) return false;
        only_adds_squares &= product.operands[0] == product.operands[1];
    }
    return !only_adds_squares;
}

ValueId Builder::apply(const OpInfo& op, DType dtype, Few<ValueId> operands, bool may_fuse) {
    Few<double> numbers;
    Few<std::int64_t> integers;
    int lanes = 1;
    for (const ValueId operand : operands) {
        if (const auto known = number(operand)) {
            numbers.push_back(*known);
            integers.push_back((*this)[operand].affine.offset());
        }
        lanes = std::max(lanes, (*this)[operand].lanes);
    }
    if (numbers.size() == operands.size() && op.op != Op::custom && op.op != Op::where) {
        if ((*this)[operands.back()].dtype != DType::i64)
            return constant(op.value({numbers.data(), numbers.size()}), dtype, lanes);
        return convert(integer(op.integer_value({integers.data(), integers.size()}), lanes), dtype);
    }
    if (const ValueId simpler = simplified(op.op, dtype, operands); simpler != none)
        return splat(simpler, lanes);
    for (ValueId& operand : operands) operand = splat(operand, lanes);
    if (op.op == Op::add || op.op == Op::mul) std::ranges::sort(operands);
    const bool is_sum = op.op == Op::add || op.op == Op::sub;
    may_fuse = !is_sum || (may_fuse && !may_cancel_products(op.op, operands));
    return intern({.code = Code::apply,
                   .dtype = dtype,
                   .lanes = lanes,
                   .operands = std::move(operands),
                   .op = &op,
                   .may_fuse = may_fuse});
}

ValueId Builder::combine_lanes(Op op, ValueId vector) {
    for (int lanes = (*this)[vector].lanes / 2; lanes > 0; lanes /= 2)
        vector = combine(op, part(vector, 0, lanes), part(vector, lanes, lanes));
    return vector;
}

ValueId Builder::convert(ValueId value, DType dtype) {
    const Value& source = (*this)[value];
    if (source.dtype == dtype) return value;
    if (source.code == Code::constant) return constant(source.number, dtype, source.lanes);
    return intern({Code::convert, dtype, source.lanes, {value}});
}

ValueId Builder::check(ValueId index, double size) {
    if (const auto known = number(index); known && *known >= -size && *known < size)
        return constant(*known < 0 ? *known + size : *known, DType::i64, (*this)[index].lanes);
    return intern({.code = Code::check,
                   .dtype = DType::i64,
                   .lanes = (*this)[index].lanes,
                   .operands = {index},
                   .number = size},
                  0, depth());
}

void Builder::limit(ValueId bound, std::int64_t most) {
    const auto allowed = static_cast<double>(most);
    const Value& value = (*this)[bound];
    const bool is_truth =
        value.code == Code::convert && (*this)[value.operands[0]].dtype == DType::boolean;
    if (const auto known = is_truth ? 1 : number(bound); known && *known <= allowed) return;
    intern({.code = Code::limit, .dtype = DType::i64, .operands = {bound}, .number = allowed}, 0,
           depth());
}

ValueId Builder::splat(ValueId value, int lanes) {
    const Value& source = (*this)[value];
    if (source.lanes >= lanes) return value;
    if (source.code == Code::constant) return with_lanes(source, lanes);
    return intern({Code::splat, source.dtype, lanes, {value}});
}

ValueId Builder::part(ValueId value, int first, int lanes) {
    const Value source = (*this)[value];
    if (source.lanes == 1 || source.lanes == lanes) return value;
    if (source.code == Code::constant) return with_lanes(source, lanes);
    if (source.code == Code::splat) return splat(source.operands[0], lanes);
    if (lanes == 1 && source.code == Code::join && std::ssize(source.operands) == source.lanes)
        return source.operands[first];
    if (lanes == 1 && source.code == Code::load && source.operands.empty() &&
        source.dtype == DType::i64 && known_.contains(Key{source, contents(source.slot).version}))
        return load(source.slot, source.affine + first, 1);
    return intern({.code = Code::part,
                   .dtype = source.dtype,
                   .lanes = lanes,
                   .operands = {value},
                   .number = static_cast<double>(first)});
}

ValueId Builder::join(const Few<ValueId>& parts) {
    if (parts.size() == 1) return parts.front();
    int lanes = 0;
    for (const ValueId each : parts) lanes += (*this)[each].lanes;
    return intern({Code::join, (*this)[parts.front()].dtype, lanes, parts});
}

Builder::Contents& Builder::contents(BufferId buffer) {
    const auto [entry, added] = contents_.try_emplace(buffer);
    if (added) entry->second.version = ++clock_;
    return entry->second;
}

void Builder::forget(BufferId buffer) { contents_[buffer] = {++clock_, depth()}; }

void Builder::forget_all() { contents_ = {}; }

bool Builder::holds_scalars_of(BufferId buffer) const {
    const auto found = contents_.find(buffer);
    return found != contents_.end() && found->second.scalars.size() > 1;
}

ValueId Builder::load(BufferId buffer, const Affine& address, int lanes, ValueId guard) {
    const Buffer& memory = program_.buffers[buffer];
    if (guard != none && number(guard)) {
        if (number(guard) == 0) return constant(0, memory.dtype);
        guard = none;
    }
    const Contents& known = contents(buffer);
    if (guard == none && lanes == 1) {
        if (memory.kind == Buffer::Kind::constant && address.is_constant())
            return constant(memory.origin.attribute<Literal>().values[address.offset()],
                            memory.dtype);
        if (const auto scalar = known.scalars.find(address.offset());
            scalar != known.scalars.end() && known.base.terms() == address.terms() &&
            is_visible(scalar->second))
            return scalar->second;
    }
    Value value{.code = Code::load,
                .dtype = memory.dtype,
                .lanes = lanes,
                .affine = address,
                .slot = buffer};
    const int version = known.version;
    const int floor = std::min(std::max(load_floor_, known.floor), depth());
    if (guard != none) value.operands = {splat(guard, lanes)};
    return intern(std::move(value), version, floor);
}

void Builder::store(BufferId buffer, const Affine& address, ValueId value) {
    open_.back().statements.emplace_back(Store{buffer, address, value});
    Contents& known = contents(buffer);
    if ((*this)[value].lanes > 1 || known.base.terms() != address.terms()) known.scalars.clear();
    known.version = ++clock_;
    known.floor = depth();
    known.base = address;
    if ((*this)[value].lanes == 1) known.scalars[address.offset()] = value;
}

void Builder::invoke(Invoke call) {
    for (const Pointer& output : call.outputs()) forget(output.buffer);
    open_.back().statements.emplace_back(std::make_shared<const Invoke>(std::move(call)));
}

int Builder::declare(ValueId initial) {
    assignments_.emplace_back();
    assign(program_.locals, initial);
    return program_.locals++;
}

void Builder::assign(int local, ValueId value) {
    open_.back().statements.emplace_back(Assign{local, value});
    assignments_[local] = {value, stretch_};
}

ValueId Builder::read(int local) {
    const auto [last, stretch] = assignments_[local];
    if (stretch == stretch_) return last;
    const Value& like = (*this)[last];
    return create({.code = Code::read, .dtype = like.dtype, .lanes = like.lanes, .slot = local},
                  depth());
}

void Builder::open_loop(ValueId begin, ValueId end, const Body& body, int bound) {
    open_.push_back({.id = stretch_ = ++clock_});
    const ValueId counter = create({Code::counter, DType::i64}, depth());
    body(Affine::of(counter));
    Block statements = std::move(open_.back().statements);
    open_.pop_back();
    open_.back().statements.emplace_back(
        ForLoop{counter, begin, end, std::move(statements), bound});
    stretch_ = ++clock_;
}

void Builder::open_kernel_loop(ValueId begin, ValueId end, BufferId written, const Body& body,
                               int bound) {
    const auto iteration = [&](const Affine& counter) {
        if (written != none) forget(written);
        body(counter);
    };
    open_loop(begin, end, iteration, bound);
    if (written != none) forget(written);
}

void Builder::kernel_loop(std::int64_t count, BufferId written, const Body& body) {
    open_kernel_loop(position(0), position(count), written, body, none);
}

void Builder::kernel_loop(ValueId begin, ValueId end, BufferId written, const Body& body) {
    open_kernel_loop(begin, end, written, body, declare(end));
}

void Builder::loop(ValueId begin, ValueId end, const Body& body, int bound) {
    const int outer_floor = std::exchange(load_floor_, depth() + 1);
    forget_all();
    open_loop(begin, end, body, bound);
    forget_all();
    load_floor_ = outer_floor;
}

void Builder::spawn(int tasks, const Body& body) {
    end_routine(false);
    is_in_task_ = true;
    body(Affine::of(create({Code::task, DType::i64}, 0)));
    is_in_task_ = false;
    const int routine = end_routine(true);
    open_.back().statements.emplace_back(Spawn{routine, tasks});
}

void Builder::outline(const std::function<void()>& body) {
    std::vector<OpenBlock> outer = std::exchange(open_, {{.id = stretch_ = ++clock_}});
    const std::size_t outer_start = std::exchange(first_value_, program_.values.size());
    const int outer_floor = std::exchange(load_floor_, 0);
    forget_all();
    body();
    const int routine = end_routine(true);
    open_ = std::move(outer);
    first_value_ = outer_start;
    load_floor_ = outer_floor;
    open_.back().statements.emplace_back(Spawn{routine, 0});
}

BufferId Builder::new_integers(std::int64_t count) {
    program_.buffers.push_back({.dtype = DType::i64, .extents = {count}, .strides = {1}});
    return static_cast<BufferId>(program_.buffers.size()) - 1;
}

bool Builder::is_long() const {
    constexpr std::size_t many_statements = 1500;
    // Beside the work of a task a call costs nothing, and shorter routines compile side by side.
    const std::size_t many_values = is_in_task_ ? 800 : 4000;
    return open_.back().statements.size() > many_statements ||
           program_.values.size() > first_value_ + many_values;
}

void Builder::allow_break() {
    if (is_long()) end_routine(false);
}

void Builder::finish() { end_routine(false); }

int Builder::end_routine(bool spawned) {
    program_.routines.push_back({std::exchange(open_.back().statements, {}), spawned});
    open_.back().id = stretch_ = ++clock_;
    first_value_ = program_.values.size();
    known_.clear();
    forget_all();
    return static_cast<int>(program_.routines.size()) - 1;
}

}  // namespace teq::compiler
