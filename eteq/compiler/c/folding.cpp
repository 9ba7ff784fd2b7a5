// Chooses which values to write where they are used, so that the C reads as formulas. The three
// values t1 = x[i], t2 = sin(t1) and t3 = 2*t2 become 2*sin(x[i]). A value keeps its variable if
// folding would repeat its work, make too long an expression, or read memory that has been
// overwritten by then.

#include "eteq/compiler/c/folding.hpp"

#include <map>

namespace teq::c_source {
namespace {

using compiler::Affine;
using compiler::Buffer;
using compiler::Value;
using compiler::ValueId;

/// Times count statements, in the order in which they are written.
struct Usage {
    int block = 0;
    int defined = 0;
    int last_needed = 0;
    int count = 0;
    /// Folding it into a loop would repeat its work.
    bool in_inner_block = false;
    bool in_address = false;
    int size = 1;
};

class Folding {
public:
    explicit Folding(const compiler::Program& program)
        : program_{program}, usages_(program.values.size()), folded_(program.values.size()) {
        for (const compiler::Routine& routine : program.routines) walk(routine.body);
    }

    std::vector<bool> choose() && {
        // This also bounds the nesting, and so the recursion of printer and compiler.
        constexpr int max_size = 14;
        for (const ValueId id : order_) {
            for (const ValueId operand : program_.values[id].operands)
                usages_[id].size += folded_[operand] ? usages_[operand].size : 1;
            folded_[id] = reads_well_folded(id) && usages_[id].size <= max_size;
        }
        std::ranges::reverse(order_);
        for (const ValueId id : order_) {
            if (is_overwritten_too_soon(id)) folded_[id] = false;
            const int time = folded_[id] ? usages_[id].last_needed : usages_[id].defined;
            for (const ValueId operand : program_.values[id].operands)
                usages_[operand].last_needed = std::max(usages_[operand].last_needed, time);
        }
        return std::move(folded_);
    }

private:
    /// Whether it is a local variable, and which variable or buffer.
    using Place = std::pair<bool, int>;

    /// Scratch buffers share memory, so they count as one.
    [[nodiscard]] Place place_of(compiler::BufferId buffer) const {
        const bool is_scratch = program_.buffers[buffer].kind == Buffer::Kind::scratch;
        return {false, is_scratch ? compiler::none : buffer};
    }

    void use(ValueId id, int block) {
        ++usages_[id].count;
        usages_[id].in_inner_block |= usages_[id].block != block;
    }

    void use(const Affine& address) {
        for (const auto& [variable, coefficient] : address.terms())
            usages_[variable].in_address = true;
    }

    void write(const Place& place, ValueId value, int block) {
        use(value, block);
        usages_[value].last_needed = now_;
        writes_[place].push_back(now_);
    }

    void walk(const compiler::Block& statements) {
        const int block = ++now_;
        for (const compiler::Statement& statement : statements) {
            ++now_;
            if (const auto* define = std::get_if<compiler::Define>(&statement)) {
                order_.push_back(define->value);
                usages_[define->value] = {.block = block, .defined = now_};
                const Value& value = program_.values[define->value];
                for (const ValueId operand : value.operands) use(operand, block);
                use(value.affine);
            } else if (const auto* store = std::get_if<compiler::Store>(&statement)) {
                use(store->address);
                write(place_of(store->buffer), store->value, block);
            } else if (const auto* assign = std::get_if<compiler::Assign>(&statement)) {
                write({true, assign->local}, assign->value, block);
            } else if (const auto* loop = std::get_if<compiler::ForLoop>(&statement)) {
                use(Affine::of(loop->begin));
                use(Affine::of(loop->end));
                walk(loop->body);
            } else if (const auto* call =
                           std::get_if<std::shared_ptr<const compiler::Invoke>>(&statement)) {
                for (const auto& [buffer, address] : (*call)->pointers) {
                    use(address);
                    writes_[place_of(buffer)].push_back(now_);
                }
            }
        }
    }

    [[nodiscard]] bool reads_well_folded(ValueId id) const {
        const Value& value = program_.values[id];
        const Usage& usage = usages_[id];
        if (usage.in_address || value.code == Value::Code::check) return false;
        // Compilers see through this conversion, and warn of comparisons that it decides.
        if (value.code == Value::Code::convert && value.dtype == DType::i64) return false;
        const bool is_element = value.code == Value::Code::load && value.operands.empty();
        if (is_element && value.affine.is_constant() &&
            program_.buffers[value.slot].kind == Buffer::Kind::input)
            return true;
        const bool is_short =
            value.code == Value::Code::read || (is_element && value.affine.terms().size() <= 1);
        return !usage.in_inner_block && (usage.count == 1 || is_short);
    }

    [[nodiscard]] bool is_overwritten_too_soon(ValueId id) const {
        const Value& value = program_.values[id];
        if (value.code != Value::Code::load && value.code != Value::Code::read) return false;
        const auto writes = writes_.find(value.code == Value::Code::load ? place_of(value.slot)
                                                                         : Place{true, value.slot});
        if (writes == writes_.end()) return false;
        const auto next = std::ranges::upper_bound(writes->second, usages_[id].defined);
        return next != writes->second.end() && *next < usages_[id].last_needed;
    }

    const compiler::Program& program_;
    std::vector<Usage> usages_;
    std::vector<bool> folded_;
    std::vector<ValueId> order_;
    std::map<Place, std::vector<int>> writes_;
    int now_ = 0;
};

}  // namespace

std::vector<bool> choose_folded(const compiler::Program& program) {
    return Folding{program}.choose();
}

}  // namespace teq::c_source
