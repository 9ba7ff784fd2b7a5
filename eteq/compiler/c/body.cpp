// Writes the statements of loop IR as C, and declares the memory that they use: arrays on the stack
// if they are small, and otherwise one block from malloc. A check of an index, or of a loop's
// limit, becomes a branch that gives up:
//
//     if (t1 < 0 || t1 >= 10) { derivative_fail(EINVAL, result); return; }

#include "eteq/compiler/c/body.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "eteq/compiler/c/expression.hpp"
#include "eteq/compiler/c/folding.hpp"
#include "teq/ir/lists.hpp"

namespace teq::c_source {
namespace {

using compiler::Buffer;
using compiler::BufferId;
using compiler::Value;
using compiler::ValueId;

/// Little enough for any thread's stack.
constexpr std::int64_t max_stack_bytes = 16 << 10;

std::set<BufferId> used_buffers(const compiler::Program& program,
                                std::span<const compiler::Routine> routines) {
    std::set<BufferId> used;
    const auto note = [&](const compiler::Statement& statement) {
        if (const auto* define = std::get_if<compiler::Define>(&statement)) {
            const Value& value = program.values[define->value];
            if (value.code == Value::Code::load) used.insert(value.slot);
        } else if (const auto* store = std::get_if<compiler::Store>(&statement)) {
            used.insert(store->buffer);
        } else if (const auto* call =
                       std::get_if<std::shared_ptr<const compiler::Invoke>>(&statement)) {
            for (const compiler::Pointer& pointer : (*call)->pointers) used.insert(pointer.buffer);
        }
    };
    for (const compiler::Routine& routine : routines)
        compiler::for_each_statement(routine.body, note);
    return used;
}

/// Whether the index comes from a table of constants that all lie within the axis.
bool is_needless_check(const compiler::Program& program, const Value& check) {
    const Value& index = program.values[check.operands[0]];
    if (index.code != Value::Code::load) return false;
    const Buffer& table = program.buffers[index.slot];
    return table.kind == Buffer::Kind::constant && check.number > 0 &&
           std::ranges::all_of(table.origin.attribute<Literal>().values,
                               [&](double entry) { return entry >= 0 && entry < check.number; });
}

class BodyWriter {
public:
    BodyWriter(const compiler::Program& program, std::vector<std::string> buffers,
               std::string function, Names& names, Helpers& helpers)
        : program_{program},
          function_{std::move(function)},
          names_{names},
          helpers_{helpers},
          folded_{choose_folded(program)},
          identifiers_{std::move(buffers), std::vector<std::string>(program.values.size()),
                       std::vector<std::string>(program.locals)},
          expressions_{program, identifiers_, helpers} {}

    Body write() && {
        declare_buffers();
        if (program_.routines.size() == 1)
            write_block(program_.routines.front().body);
        else
            for (const compiler::Routine& routine : program_.routines) write_part(routine);
        release_memory();
        body_.code = lines_.text();
        return std::move(body_);
    }

private:
    void declare_buffers() {
        const std::set<BufferId> used = used_buffers(program_, program_.routines);
        std::vector<BufferId> scratch;
        std::int64_t bytes = 0;
        for (BufferId id = 0; id < std::ssize(program_.buffers); ++id) {
            const Buffer& buffer = program_.buffers[id];
            if (!used.contains(id)) {
                if (!identifiers_.buffers[id].empty())
                    lines_.add(fmt::format("(void){};", identifiers_.buffers[id]));
            } else if (buffer.kind == Buffer::Kind::constant) {
                declare_table(id);
            } else if (buffer.kind == Buffer::Kind::scratch) {
                scratch.push_back(id);
                bytes += buffer.bytes();
            }
        }
        if (bytes > max_stack_bytes) allocate_memory();
        for (const BufferId id : scratch) declare_scratch(id);
    }

    void declare_table(BufferId id) {
        const Buffer& buffer = program_.buffers[id];
        std::vector<std::string> numbers;
        for (const double number : buffer.origin.attribute<Literal>().values)
            numbers.push_back(number_text(number, buffer.dtype).code);
        if (numbers.empty()) numbers.emplace_back("0");
        identifiers_.buffers[id] = names_.numbered("table");
        lines_.add(fmt::format("static const {} {}[] = {{{}}};", type_name(buffer.dtype),
                               identifiers_.buffers[id], fmt::join(numbers, ", ")));
    }

    void declare_scratch(BufferId id) {
        const Buffer& buffer = program_.buffers[id];
        const std::string& name = identifiers_.buffers[id] = names_.numbered("work");
        // Without the zeros, compilers warn wherever they cannot prove that a loop fills the array.
        if (memory_.empty())
            lines_.add(fmt::format("{} {}[{}] = {{0}};", type_name(buffer.dtype), name,
                                   std::max(buffer.size(), std::int64_t{1})));
        else
            lines_.add(fmt::format("{0}* const {1} = ({0}*)({2} + {3});", type_name(buffer.dtype),
                                   name, memory_, program_.placements[id].offset));
    }

    void allocate_memory() {
        const std::string name = names_.claim("memory");
        body_.heap_bytes = program_.shared_bytes;
        lines_.add(fmt::format("char* const {} = (char*)malloc({});", name, body_.heap_bytes));
        give_up_if('!' + name, "ENOMEM");
        memory_ = name;
    }

    void release_memory() {
        if (!memory_.empty()) lines_.add(fmt::format("free({});", memory_));
    }

    void give_up_if(const std::string& condition, std::string arguments) {
        for (BufferId id = 0; id < std::ssize(program_.buffers); ++id)
            if (program_.buffers[id].kind == Buffer::Kind::output)
                arguments += ", " + identifiers_.buffers[id];
        if (body_.fail.empty()) body_.fail = names_.claim(function_ + "_fail");
        lines_.open(fmt::format("if ({})", condition));
        release_memory();
        lines_.add(fmt::format("{}({});", body_.fail, arguments));
        lines_.add("return;");
        lines_.close();
    }

    void fail_if(const std::string& condition) {
        ++checks_;
        if (program_.routines.size() == 1)
            give_up_if(condition, "EINVAL");
        else
            lines_.add(fmt::format("if ({}) return false;", condition));
    }

    /// Compilers take more than linear time over one long function.
    void write_part(const compiler::Routine& routine) {
        std::vector<std::string> arguments;
        std::vector<std::string> parameters;
        for (const BufferId id : used_buffers(program_, {&routine, 1})) {
            const Buffer& buffer = program_.buffers[id];
            const bool is_fixed =
                buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::constant;
            arguments.push_back(identifiers_.buffers[id]);
            parameters.push_back(fmt::format("{}{}* {}", is_fixed ? "const " : "",
                                             type_name(buffer.dtype), arguments.back()));
        }
        if (arguments.empty()) return;

        Lines caller = std::exchange(lines_, Lines{1});
        const int checks_before = checks_;
        write_block(routine.body);
        const bool may_fail = checks_ > checks_before;
        if (may_fail) lines_.add("return true;");

        const std::string name = names_.numbered(function_ + "_part");
        Lines head;
        head.open(fmt::format("static {} {}({})", may_fail ? "bool" : "void", name,
                              fmt::join(parameters, ", ")));
        body_.parts += '\n' + head.text() + lines_.text() + "}\n";
        lines_ = std::move(caller);
        const std::string call = fmt::format("{}({})", name, fmt::join(arguments, ", "));
        if (may_fail)
            give_up_if('!' + call, "EINVAL");
        else
            lines_.add(call + ';');
    }

    void write_block(const compiler::Block& block) {
        for (const compiler::Statement& statement : block)
            std::visit([this](const auto& each) { this->write_statement(each); }, statement);
    }

    void write_statement(const compiler::Define& define) {
        if (folded_[define.value]) return;
        const Value& value = program_.values[define.value];
        if (value.code == Value::Code::limit) {
            const Text bound = expressions_.of(value.operands[0]);
            fail_if(fmt::format("{} > {}", bound.within(Binding::sum),
                                static_cast<std::int64_t>(value.number)));
            body_.checks_limits = true;
            return;
        }
        const std::string name = names_.numbered("t");
        const bool is_check = value.code == Value::Code::check;
        if (is_check && !is_needless_check(program_, value)) {
            const auto size = static_cast<std::int64_t>(value.number);
            lines_.add(
                fmt::format("int64_t {} = {};", name, expressions_.of(value.operands[0]).code));
            lines_.add(fmt::format("if ({0} < 0) {0} += {1};", name, size));
            fail_if(fmt::format("{0} < 0 || {0} >= {1}", name, size));
            body_.checks_indices = true;
        } else {
            const Text formula = expressions_.of(is_check ? value.operands[0] : define.value);
            lines_.add(
                fmt::format("const {} {} = {};", type_name(value.dtype), name, formula.code));
        }
        identifiers_.values[define.value] = name;
    }

    void write_statement(const compiler::Store& store) {
        assign(expressions_.element(store.buffer, store.address), store.value);
    }

    void write_statement(const compiler::Assign& assignment) {
        std::string& name = identifiers_.locals[assignment.local];
        if (!name.empty()) {
            assign(name, assignment.value);
            return;
        }
        name = names_.numbered("total");
        assign(fmt::format("{} {}", type_name(program_.values[assignment.value].dtype), name),
               assignment.value);
    }

    void write_statement(const compiler::ForLoop& loop) {
        const std::string& counter = identifiers_.values[loop.counter] = names_.counter(depth_++);
        std::string goes_on = fmt::format("{} < {}", counter, expressions_.of(loop.end).code);
        if (loop.bound != compiler::none)
            goes_on += fmt::format(" && {} < {}", counter, identifiers_.locals[loop.bound]);
        lines_.open(fmt::format("for (int64_t {0} = {1}; {2}; ++{0})", counter,
                                expressions_.of(loop.begin).code, goes_on));
        write_block(loop.body);
        lines_.close();
        --depth_;
    }

    static void write_statement(const compiler::Spawn& /*spawn*/) { refuse_op("on threads"); }

    void write_statement(const std::shared_ptr<const compiler::Invoke>& invoke) {
        const compiler::Call& call = invoke->call;
        if (call.takes_frame) refuse_op(call.name);
        const auto pointers =
            mapped(invoke->pointers, [&](const auto& each) { return expressions_.pointer(each); });
        lines_.add(fmt::format("{}({}, {});", helpers_.use(call.name, call.dtype),
                               fmt::join(call.sizes, ", "), fmt::join(pointers, ", ")));
    }

    /// `target = value`, or `target += ...` and the like where that is the same.
    void assign(const std::string& target, ValueId id) {
        const Value& value = program_.values[id];
        const bool may_update = folded_[id] && value.op != nullptr &&
                                value.dtype != DType::boolean &&
                                (value.op->op == Op::add || value.op->op == Op::mul);
        for (std::size_t k = 0; may_update && k < 2; ++k) {
            if (expressions_.of(value.operands[k]).code != target) continue;
            lines_.add(fmt::format("{} {}= {};", target, value.op->spelling.infix,
                                   expressions_.of(value.operands[1 - k]).code));
            return;
        }
        lines_.add(fmt::format("{} = {};", target, expressions_.of(id).code));
    }

    const compiler::Program& program_;
    std::string function_;
    Names& names_;
    Helpers& helpers_;
    std::vector<bool> folded_;
    Identifiers identifiers_;
    Expressions expressions_;
    Lines lines_{1};
    /// The pointer from malloc, once there is one.
    std::string memory_;
    std::size_t depth_ = 0;
    int checks_ = 0;
    Body body_;
};

}  // namespace

Body write_body(const compiler::Program& program, std::vector<std::string> buffers,
                const std::string& function, Names& names, Helpers& helpers) {
    return BodyWriter{program, std::move(buffers), function, names, helpers}.write();
}

}  // namespace teq::c_source
