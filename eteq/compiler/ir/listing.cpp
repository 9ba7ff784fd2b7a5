// Prints plans and loop IR, as `derive --stages` shows them. A listing first declares the scratch
// buffers that it mentions, and then has one indented line for each loop and each statement:
//
//     t3: f64[50]
//     for i0 < 50:
//       t3[i0] = sin(x[i0])

#include "eteq/compiler/ir/listing.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "teq/ir/lists.hpp"

namespace teq::compiler {
namespace {

using Kind = Operation::Kind;
using Texts = std::vector<std::string>;

template <class Name>
std::string affine_text(const Affine& affine, const Name& name_of) {
    std::string text;
    const auto add = [&](std::int64_t factor, const std::string& name) {
        std::string term = name.empty()   ? std::to_string(factor)
                           : factor == 1  ? name
                           : factor == -1 ? "-" + name
                                          : fmt::format("{}*{}", factor, name);
        text += text.empty() ? term : factor < 0 ? " - " + term.substr(1) : " + " + term;
    };
    const bool offset_leads =
        affine.is_constant() || (affine.offset() > 0 && affine.terms().front().second < 0);
    if (offset_leads) add(affine.offset(), "");
    for (const auto& [variable, factor] : affine.terms()) add(factor, name_of(variable));
    if (affine.offset() != 0 && !offset_leads) add(affine.offset(), "");
    return text;
}

std::string index_text(const Affine& index) {
    return affine_text(index, [](Variable variable) { return fmt::format("i{}", variable); });
}

std::string call_text(std::string_view function, const Texts& arguments) {
    return fmt::format("{}({})", function, fmt::join(arguments, ", "));
}

bool is_infix(const OpInfo& op) { return !op.spelling.infix.empty() && op.arity != 1; }

std::string applied_text(const OpInfo& op, const Texts& operands) {
    if (!is_infix(op)) return call_text(op.name, operands);
    return fmt::format("{} {} {}", operands[0], op.spelling.infix, operands[1]);
}

/// The indented lines of a listing, under the scratch buffers and views that they mention.
class Page {
public:
    explicit Page(const std::vector<Buffer>& buffers) : buffers_{buffers} {}

    template <class... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        text_.append(2 * depth_, ' ');
        text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
    }

    void indented(const std::function<void()>& write) {
        ++depth_;
        write();
        --depth_;
    }

    std::string name(BufferId id) {
        const Buffer& buffer = buffers_[id];
        if (buffer.kind == Buffer::Kind::input) return buffer.origin.attribute<Symbol>().name;
        if (buffer.kind == Buffer::Kind::output) return fmt::format("out{}", buffer.source);
        mentioned_.insert(id);
        return fmt::format("t{}", id);
    }

    std::string text(std::span<const Placement> placements = {}) && {
        const std::string steps = std::exchange(text_, {});
        for (const BufferId id : std::set{mentioned_}) {
            const Buffer& buffer = buffers_[id];
            Texts facts{fmt::format("{}{}", to_string(buffer.dtype), to_string(buffer.extents))};
            if (!buffer.may_be_row_major()) facts.push_back("strides " + to_string(buffer.strides));
            if (buffer.kind == Buffer::Kind::constant) facts.emplace_back("constant");
            if (buffer.kind == Buffer::Kind::view) facts.push_back("in " + name(buffer.source));
            if (id < std::ssize(placements) && placements[id].offset != none)
                facts.push_back(fmt::format("at byte {}{}", placements[id].offset,
                                            placements[id].per_thread ? " of each thread" : ""));
            line("{}: {}", name(id), fmt::join(facts, ", "));
        }
        return text_ + steps;
    }

private:
    const std::vector<Buffer>& buffers_;
    std::set<BufferId> mentioned_;
    std::string text_;
    std::size_t depth_ = 0;
};

std::string element_text(Page& page, const Access& access, const Texts& texts = {}) {
    Texts index = mapped(access.index, index_text);
    if (access.indirect != none) {
        std::string& along = index[access.indirect_dimension];
        along = texts[access.indirect] + (along == "0" ? "" : " + " + along);
    }
    return page.name(access.buffer) +
           (index.empty() ? "" : fmt::format("[{}]", fmt::join(index, ", ")));
}

std::string without_brackets(const std::string& text) {
    return text.starts_with('(') ? text.substr(1, text.size() - 2) : text;
}

bool needs_brackets(const Operation& user, const Operation& operand, bool is_first) {
    if (user.op == nullptr || !is_infix(*user.op)) return false;
    const bool is_sum = user.op->op == Op::add || user.op->op == Op::sub;
    return !(is_sum && operand.op == &info(Op::mul)) &&
           !(is_first && operand.op == user.op && (is_sum || user.op->op == Op::mul));
}

/// The kernel's next operation after the `earlier` ones, in brackets if it is an infix one.
std::string operation_text(Page& page, const Kernel& kernel, const Texts& earlier) {
    const Operation& operation = kernel.formula[earlier.size()];
    Texts operands;
    for (const OperationId k : operation.operands)
        operands.push_back(needs_brackets(operation, kernel.formula[k], operands.empty())
                               ? earlier[k]
                               : without_brackets(earlier[k]));
    switch (operation.kind) {
        case Kind::constant: return fmt::format("{}", operation.number);
        case Kind::position: return call_text("index", {index_text(operation.affine)});
        case Kind::nonnegative: return fmt::format("({} >= 0)", index_text(operation.affine));
        case Kind::vanishes: return fmt::format("({} == 0)", index_text(operation.affine));
        case Kind::convert:
            if (kernel.formula[operation.operands[0]].dtype == operation.dtype)
                return earlier[operation.operands[0]];
            return call_text(to_string(operation.dtype), operands);
        case Kind::check: return fmt::format("checked({}, {})", operands[0], operation.number);
        case Kind::apply:
            return is_infix(*operation.op) ? "(" + applied_text(*operation.op, operands) + ")"
                                           : applied_text(*operation.op, operands);
        case Kind::load: break;
    }
    const std::string element = element_text(page, operation.access, earlier);
    return operands.empty() ? element : call_text("where", {operands[0], element, "0"});
}

/// An operation that is used twice gets a line of its own, or the text could grow exponentially.
void list_formula(Page& page, const Kernel& kernel) {
    std::vector<int> uses(kernel.formula.size());
    for (const Operation& operation : kernel.formula) {
        for (const OperationId operand : operation.operands) ++uses[operand];
        if (operation.access.indirect != none) ++uses[operation.access.indirect];
    }
    for (const Write& write : kernel.other_writes) ++uses[write.value];
    ++uses[kernel.value];
    Texts texts;
    for (const Operation& operation : kernel.formula) {
        const std::size_t id = texts.size();
        texts.push_back(operation_text(page, kernel, texts));
        if (uses[id] < 2 || operation.operands.empty()) continue;
        page.line("v{} = {}", id, without_brackets(texts[id]));
        texts[id] = fmt::format("v{}", id);
    }
    for (const auto& [value, output] : kernel.other_writes)
        page.line("{} = {}", element_text(page, output), without_brackets(texts[value]));

    const std::string_view combine = info(kernel.combine).name;
    std::string value = without_brackets(texts[kernel.value]);
    if (kernel.has_reduction())
        value = call_text(combine == "add" ? "sum" : combine == "mul" ? "prod" : combine, {value});
    for (const OperationId condition : kernel.support)
        value += ", where " + without_brackets(texts[condition]);
    if (kernel.sparse_factor != none) value += ", where " + texts[kernel.sparse_factor] + " != 0";
    const std::string_view infix = info(kernel.combine).spelling.infix;
    page.line("{} {}= {}", element_text(page, kernel.output, texts),
              kernel.accumulates ? infix.empty() ? combine : infix : "", value);
}

void list_steps(Page& page, std::span<const Step> steps);

void list_step(Page& page, const Kernel& kernel) {
    if (kernel.axes.empty()) {
        list_formula(page, kernel);
        return;
    }
    Texts axes;
    for (const auto& [variable, size] : kernel.axes)
        axes.push_back(fmt::format("i{} < {}{}", variable, size,
                                   variable == kernel.vector_axis ? " in vectors" : ""));
    page.line("for {}:", fmt::join(axes, ", "));
    page.indented([&] { list_formula(page, kernel); });
}

void list_step(Page& page, const Call& call) {
    const auto place = [&](const Access& access) { return "&" + element_text(page, access); };
    page.line("{} = {}", fmt::join(mapped(call.outputs, place), ", "),
              call_text(call.name, mapped(call.inputs, place)));
}

void list_step(Page& page, const Repeat& repeat) {
    page.line("repeat i{} < {}{}:", repeat.counter, repeat.count,
              repeat.tasks > 1 ? fmt::format(" in {} tasks i{}", repeat.tasks, repeat.task) : "");
    page.indented([&] {
        if (repeat.parity != none) page.line("i{} = i{} % 2", repeat.parity, repeat.counter);
        if (const auto& bound = repeat.bound) {
            page.line("while i{} < {}{}", repeat.counter, element_text(page, bound->first),
                      bound->next ? ", then " + element_text(page, *bound->next) : "");
            page.line("i{} = {} - 1 - i{}", bound->backwards, element_text(page, bound->first),
                      repeat.counter);
        }
        for (const auto& [outside, current, next] : repeat.carried)
            page.line("carry {} as {}, then {}", page.name(outside), page.name(current),
                      page.name(next));
        list_steps(page, repeat.steps);
    });
}

void list_steps(Page& page, std::span<const Step> steps) {
    for (const Step& step : steps)
        std::visit([&](const auto& each) { list_step(page, each); },
                   static_cast<const Step::variant&>(step));
}

class ProgramLister {
public:
    explicit ProgramLister(const Program& program) : program_{program}, page_{program.buffers} {}

    std::string text() && {
        for (int k = 0; const Routine& routine : program_.routines) {
            page_.line("routine {}{}:", k++, routine.spawned ? ", when called" : "");
            list(routine.body);
        }
        return std::move(page_).text(program_.placements);
    }

private:
    using Code = Value::Code;

    [[nodiscard]] std::string name(ValueId id) const {
        const Value& value = program_.values[id];
        if (value.code == Code::task) return "task";
        if (value.code != Code::constant) return fmt::format("v{}", id);
        return value.dtype == DType::i64 ? std::to_string(value.affine.offset())
                                         : fmt::format("{}", value.number);
    }

    [[nodiscard]] std::string sum_text(const Affine& affine) const {
        return affine_text(affine, [this](ValueId id) { return name(id); });
    }

    std::string place(BufferId buffer, const Affine& address) {
        return fmt::format("{}[{}]", page_.name(buffer), sum_text(address));
    }

    std::string formula(const Value& value) {
        const Texts x = mapped(value.operands, [this](ValueId operand) { return name(operand); });
        switch (value.code) {
            case Code::position:
                return sum_text(value.affine) +
                       (value.lanes > 1 ? fmt::format(" + {}*lane", value.number) : "");
            case Code::load:
                return x.empty() ? place(value.slot, value.affine)
                                 : call_text("where", {x[0], place(value.slot, value.affine), "0"});
            case Code::read: return fmt::format("r{}", value.slot);
            case Code::apply: return applied_text(*value.op, x);
            case Code::check: return fmt::format("checked({}, {})", x[0], value.number);
            case Code::limit: return fmt::format("at_most({}, {})", x[0], value.number);
            case Code::part: return fmt::format("lanes({}, from {})", x[0], value.number);
            case Code::join: return call_text("join", x);
            // What a conversion or a splat does shows in its type.
            default: return fmt::format("{}", fmt::join(x, ""));
        }
    }

    void list(const Block& block) {
        page_.indented([&] {
            for (const Statement& statement : block)
                std::visit([this](const auto& each) { list(each); },
                           static_cast<const Statement::variant&>(statement));
        });
    }

    void list(const Define& define) {
        const Value& value = program_.values[define.value];
        page_.line("{}: {}{} = {}", name(define.value), to_string(value.dtype),
                   value.lanes > 1 ? fmt::format("x{}", value.lanes) : "", formula(value));
    }

    void list(const Store& store) {
        page_.line("{} = {}", place(store.buffer, store.address), name(store.value));
    }

    void list(const Assign& assign) { page_.line("r{} = {}", assign.local, name(assign.value)); }

    void list(const ForLoop& loop) {
        page_.line("for {} <= {} < {}{}:", name(loop.begin), name(loop.counter), name(loop.end),
                   loop.bound == none ? "" : fmt::format(", while below r{}", loop.bound));
        list(loop.body);
    }

    void list(const Spawn& spawn) {
        page_.line("call routine {}{}", spawn.routine,
                   spawn.tasks > 0 ? fmt::format(" in {} tasks", spawn.tasks) : "");
    }

    void list(const std::shared_ptr<const Invoke>& invoke) {
        Texts pointers;
        for (const auto& [buffer, address] : invoke->pointers)
            pointers.push_back("&" + place(buffer, address));
        page_.line("{}", call_text(invoke->call.name, pointers));
    }

    const Program& program_;
    Page page_;
};

}  // namespace

std::string listing(const Plan& plan) {
    Page page{plan.buffers};
    list_steps(page, plan.steps);
    return std::move(page).text();
}

std::string listing(const Program& program) { return ProgramLister{program}.text(); }

}  // namespace teq::compiler
