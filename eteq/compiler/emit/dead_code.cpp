// Removes what no output depends on. Most of that is stores of scalars whose readers took the value
// from its register: in sum(y)*y for a tiny y, the sum never reaches memory.

#include "eteq/compiler/emit/emit.hpp"

namespace teq::compiler {
namespace {

using CallPointer = std::shared_ptr<const Invoke>;

/// Values, buffers and locals are all items; an item is live if a live one needs it.
class Liveness {
public:
    explicit Liveness(const Program& program)
        : program_{program},
          first_buffer_{static_cast<int>(program.values.size())},
          first_local_{first_buffer_ + static_cast<int>(program.buffers.size())},
          live_(first_local_ + program.locals),
          needs_(live_.size() - first_buffer_) {
        for (const Routine& routine : program.routines)
            for_each_statement(routine.body,
                               [this](const Statement& statement) { note(statement); });
        for (BufferId buffer = 0; buffer < std::ssize(program.buffers); ++buffer)
            if (program.buffers[buffer].kind == Buffer::Kind::output) mark(first_buffer_ + buffer);
        while (!waiting_.empty()) {
            const int item = waiting_.back();
            waiting_.pop_back();
            follow(item);
        }
    }

    void sweep(Block& block) const {
        for (Statement& statement : block)
            if (auto* loop = std::get_if<ForLoop>(&statement)) sweep(loop->body);
        std::erase_if(block, [this](const Statement& statement) { return !is_live(statement); });
    }

private:
    void mark(int item) {
        if (!live_[item]) waiting_.push_back(item);
        live_[item] = true;
    }

    void follow(int item) {
        if (item >= first_buffer_) {
            for (const int needed : needs_[item - first_buffer_]) mark(needed);
            return;
        }
        const Value& value = program_.values[item];
        for (const ValueId operand : value.operands) mark(operand);
        for (const auto& [variable, coefficient] : value.affine.terms()) mark(variable);
        if (value.slot != none)
            mark((value.code == Value::Code::load ? first_buffer_ : first_local_) + value.slot);
    }

    void note(const Statement& statement) {
        const auto need_address = [&](BufferId buffer, const Affine& address) {
            for (const auto& [variable, coefficient] : address.terms())
                needs_[buffer].push_back(variable);
        };
        if (const auto* store = std::get_if<Store>(&statement)) {
            needs_[store->buffer].push_back(store->value);
            need_address(store->buffer, store->address);
        } else if (const auto* assign = std::get_if<Assign>(&statement)) {
            needs_[first_local_ - first_buffer_ + assign->local].push_back(assign->value);
        } else if (const auto* loop = std::get_if<ForLoop>(&statement)) {
            mark(loop->begin);
            mark(loop->end);
            if (loop->bound != none) mark(first_local_ + loop->bound);
        } else if (const auto* define = std::get_if<Define>(&statement)) {
            if (program_.values[define->value].code == Value::Code::limit) mark(define->value);
        } else if (const auto* call = std::get_if<CallPointer>(&statement)) {
            for (const Pointer& output : (*call)->outputs())
                for (const Pointer& pointer : (*call)->pointers) {
                    needs_[output.buffer].push_back(first_buffer_ + pointer.buffer);
                    need_address(output.buffer, pointer.address);
                }
        }
    }

    [[nodiscard]] bool is_live(const Statement& statement) const {
        if (const auto* define = std::get_if<Define>(&statement)) return live_[define->value];
        if (const auto* store = std::get_if<Store>(&statement))
            return live_[first_buffer_ + store->buffer];
        if (const auto* assign = std::get_if<Assign>(&statement))
            return live_[first_local_ + assign->local];
        if (const auto* loop = std::get_if<ForLoop>(&statement))
            return !loop->body.empty() || loop->bound != none;
        if (const auto* call = std::get_if<CallPointer>(&statement))
            return live_[first_buffer_ + (*call)->outputs().front().buffer];
        return true;
    }

    const Program& program_;
    int first_buffer_;
    int first_local_;
    std::vector<bool> live_;
    /// For each buffer and local, the items that writing it needs.
    std::vector<Few<int>> needs_;
    std::vector<int> waiting_;
};

}  // namespace

void remove_dead_code(Program& program) {
    const Liveness liveness{program};
    for (Routine& routine : program.routines) liveness.sweep(routine.body);
}

}  // namespace teq::compiler
