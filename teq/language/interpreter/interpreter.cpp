// Runs a program's statements in order. An expression is run on a stack of values, and builds its
// graph as it goes. A name that nothing has declared stays unbound until its use shows what it is:
// in `x*ones(n)`, x becomes a scalar variable and n a named size.

#include "teq/language/interpreter/interpreter.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <teq/loop.hpp>
#include <teq/pointwise.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"
#include "teq/language/interpreter/operators.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

using Role = Scope::Role;

bool takes_derivative(const FunctionSyntax& function, const Builtins& builtins) {
    const auto derives = [&](const Instruction& step) {
        const Builtin* builtin = step.action == Action::call ? builtins.find(step.text) : nullptr;
        return builtin != nullptr && builtin->trait == Trait::differentiates;
    };
    return std::ranges::any_of(function.body, [&](const Statement& statement) {
        return statement.form == Statement::Form::function
                   ? takes_derivative(*statement.function, builtins)
                   : std::ranges::any_of(statement.code, derives);
    });
}

}  // namespace

std::optional<DType> dtype_named(std::string_view word) {
    if (word == "int") return DType::i64;
    for (const DType dtype : {DType::boolean, DType::i64, DType::untyped, DType::f32, DType::f64})
        if (word == to_string(dtype)) return dtype;
    return {};
}

Interpreter::Interpreter(std::string_view source, const Builtins& builtins,
                         const ParseOptions& options)
    : source_{source},
      builtins_{builtins},
      dtype_{options.dtype},
      expansion_limit_{max_expansion + 16 * source.size()} {}

Value Interpreter::execute(const Statement& statement) {
    switch (statement.form) {
        case Statement::Form::expression: return resolved(run(statement.code));
        case Statement::Form::definition: return define(statement);
        case Statement::Form::declaration: declare(statement); return {};
        case Statement::Form::function: break;
    }
    const FunctionSyntax& syntax = *statement.function;
    UserFunction defined{statement.function, Signature{syntax}, scope_,
                         takes_derivative(syntax, builtins_)};
    const Value function{std::make_shared<UserFunction>(std::move(defined)), syntax.name.span};
    if (syntax.name.text.ends_with('\''))
        attach_rule(*function.as<std::shared_ptr<UserFunction>>());
    scope_->define(syntax.name, function);
    return function;
}

Value Interpreter::define(const Statement& statement) {
    Value value = resolved(run(statement.code));
    const std::vector<Token>& names = statement.names;
    if (names.size() == 1) {
        if (value.first_name.empty()) value.first_name = names.front().text;
        scope_->define(names.front(), value);
        return value;
    }
    const Group* parts = value.sequence();
    const Expr whole = parts == nullptr ? detail::fitted(tensor(value), 0, names.size()) : Expr{};
    if (parts != nullptr ? parts->items.size() != names.size()
                         : whole.rank() == 0 || whole.dim(0) != names.size())
        throw Fault{value.span.begin,
                    fmt::format("{} does not have {} parts", quote(value), names.size()),
                    "give one name for each part"};
    for (std::size_t k = 0; k < names.size(); ++k)
        scope_->define(names[k], parts != nullptr ? parts->items[k] : Value{whole[k], value.span});
    return value;
}

void Interpreter::declare(const Statement& statement) {
    if (scope_ != &globals_)
        throw Fault{statement.begin, "a function cannot declare variables",
                    "move this line above the function"};
    declaring_ = true;
    const Value sizes = run(statement.code);
    declaring_ = false;
    Shape shape;
    for (const Value& item : sizes.sequence()->items) shape.push_back(axis_size(item));

    DType dtype = dtype_;
    bool symmetric = false;
    for (const Token& word : statement.qualifiers) {
        if (word.text == "symmetric") {
            symmetric = true;
            if (shape.size() != 2 || shape[0] != shape[1])
                throw Fault{
                    word.span.begin,
                    "a symmetric matrix must be square, but this one is " + to_string(shape),
                    "write S: [n, n] symmetric"};
        } else if (const auto named = dtype_named(word.text); named && *named != DType::untyped) {
            dtype = *named;
        } else {
            throw Fault{
                word.span.begin, fmt::format("a declaration cannot say {}", abridged(word.text)),
                "write a shape such as [m, n], and then any of symmetric, int, bool, f32 and f64"};
        }
    }

    for (const Token& name : statement.names) {
        const Expr declared = symmetric ? symmetric_symbol(std::string{name.text}, shape[0], dtype)
                                        : symbol(std::string{name.text}, shape, dtype);
        Scope::Entry* entry = globals_.own(name.text);
        if (entry == nullptr)
            globals_.add(name.text, Role::declared, {declared, name.span});
        else if (entry->role == Role::undeclared)
            throw Fault{name.span.begin,
                        fmt::format("{} is declared after its first use", abridged(name.text)),
                        "move the declaration up"};
        else if (entry->role != Role::declared || *entry->value.as<Expr>() != declared)
            throw Fault{name.span.begin,
                        fmt::format("{} already means something else", abridged(name.text)),
                        "choose another name"};
    }
}

Value Interpreter::run(const Code& code) {
    if (call_depth_ > 0) count_expansion(code.size(), code.back().span);
    std::vector<Value> stack = std::move(spare_stack_);
    for (const Instruction& instruction : code) {
        const std::size_t base = stack.size() - instruction.operand_count;
        const std::span<Value> operands = std::span{stack}.subspan(base);
        Value result;
        try {
            std::optional<Fault> doubt = doubt_about(instruction, operands);
            result = step(instruction, operands);
            if (doubt && result.as<Expr>() != nullptr)
                doubtful_.emplace(*result.as<Expr>(), *doubt);
        } catch (const Fault&) {
            throw;
        } catch (const Error& error) {
            throw explained(*this, error, instruction, operands);
        }
        result.span = instruction.span;
        result.is_decimal |= std::ranges::any_of(operands, &Value::is_decimal);
        stack.resize(base + (instruction.action == Action::link ? 2 : 1));
        stack[base] = std::move(result);
    }
    Value result = std::move(stack.back());
    stack.clear();
    spare_stack_ = std::move(stack);
    return result;
}

Value Interpreter::step(const Instruction& instruction, std::span<Value> operands) {
    switch (instruction.action) {
        case Action::atom: return atom(instruction);
        case Action::prefix: return apply_prefix(instruction.kind, tensor(operands[0]));
        case Action::infix:
        case Action::link: return apply_infix(*this, instruction, operands[0], operands[1]);
        case Action::attribute: return apply_attribute(instruction, tensor(operands[0]));
        case Action::subscript: return apply_subscript(*this, operands[0], operands.subspan(1));
        case Action::call:
            return call_named(instruction.text, operands, {instruction.at, instruction.span.end});
        default:
            return make_group(instruction.action, {operands.begin(), operands.end()},
                              instruction.span);
    }
}

Value Interpreter::atom(const Instruction& instruction) {
    switch (instruction.kind) {
        case Kind::name:
            if (const Value* value = scope_->find(instruction.text)) return *value;
            if (declaring_) return Expr{size_named(instruction.text, instruction.span)};
            return {Unbound{instruction.text}};
        case Kind::number: {
            Value number = Expr{Number::parse(instruction.text)};
            number.is_decimal = instruction.text.find_first_of(".eE") != std::string_view::npos;
            return number;
        }
        case Kind::text: return {Text{instruction.text}};
        case Kind::pi: return pi();
        case Kind::infinity: return infinity();
        case Kind::yes: return cast(1, DType::boolean);
        case Kind::no: return cast(0, DType::boolean);
        case Kind::ellipsis: return {Dots{}};
        default: return {};
    }
}

Value Interpreter::resolved(const Value& value) {
    if (const auto* unbound = value.as<Unbound>())
        return {variable(unbound->name, value.span), value.span};
    if (Group* group = value.sequence(); group != nullptr && !std::exchange(group->resolved, true))
        for (Value& item : group->items) item = resolved(item);
    return value;
}

Expr Interpreter::variable(std::string_view name, Span span) {
    if (const Scope::Entry* entry = globals_.own(name)) return tensor(entry->value);
    if (const bool is_nan = name == "nan" || name == "NaN"; is_nan || builtins_.is_elementary(name))
        throw Fault{span.begin, fmt::format("{} would be a variable here", name),
                    fmt::format("write {}, or declare {}: [] for a variable",
                                is_nan ? "0/0" : fmt::format("{}(x)", name), name)};
    refuse_subscripted(name, span);
    const Expr scalar = symbol(std::string{name}, {}, dtype_);
    globals_.add(name, Role::undeclared, {scalar, span});
    return scalar;
}

/// An undeclared `x_i` beside a tensor `x` is far more likely an entry than a scalar of its own.
void Interpreter::refuse_subscripted(std::string_view name, Span span) const {
    const auto [stem, subscript] = split_subscript(name);
    const Value* value = subscript.empty() ? nullptr : scope_->find(stem);
    if (value == nullptr) return;
    const auto* expr = value->as<Expr>();
    if (expr != nullptr ? expr->rank() == 0 : value->group(Action::list) == nullptr) return;
    throw Fault{span.begin,
                fmt::format("{} would be a scalar of its own, and not an entry of {}",
                            abridged(name), abridged(stem)),
                fmt::format("write {0} for all entries, as in sum({0}^2), or {0}[0] for the first; "
                            "or declare {1}: []",
                            abridged(stem), abridged(name))};
}

Expr Interpreter::tensor(const Value& value) {
    if (const auto* expr = value.as<Expr>()) return *expr;
    if (const auto* unbound = value.as<Unbound>()) return variable(unbound->name, value.span);
    if (Group* list = value.group(Action::list)) {
        if (list->tensor.defined()) return list->tensor;
        std::vector<Expr> entries;
        for (const Value& item : list->items) entries.push_back(tensor(item));
        try {
            return list->tensor = stack_entries(entries);
        } catch (const Error& error) {
            throw Fault{value.span.begin, error.what(), error.hint()};
        }
    }
    if (const Group* parts = value.group(Action::tuple)) {
        const std::string hint =
            parts->items.empty() ? "" : decimal_comma_hint(source_, parts->items.front().span.end);
        throw Fault{value.span.begin, fmt::format("{} is a tuple, and not a tensor", quote(value)),
                    hint.empty() ? "write [a, b] for a vector, or pick one part with [0]" : hint};
    }
    if (value.is_function())
        throw Fault{value.span.begin,
                    fmt::format("{} is a function, and not a tensor", quote(value)),
                    fmt::format("call it, as in {}(x)", quote(value))};
    throw Fault{value.span.begin, fmt::format("{} is not a number or a tensor", quote(value)),
                "write a number, a name or a list here"};
}

std::vector<Expr> Interpreter::tensors(const Value& value) {
    const Group* tuple = value.group(Action::tuple);
    return mapped(tuple != nullptr ? std::span{tuple->items} : std::span{&value, 1},
                  [&](const Value& part) { return tensor(part); });
}

Expr Interpreter::tensor_if_any(const Value& value) {
    if (value.as<Expr>() == nullptr && value.group(Action::list) == nullptr) return {};
    try {
        return tensor(value);
    } catch (const Fault&) {
        return {};
    }
}

bool Interpreter::is_undeclared(const Value& value) {
    const Scope::Entry* entry = globals_.own(value.span.in(source_));
    return value.as<Unbound>() != nullptr || (entry != nullptr && entry->role == Role::undeclared &&
                                              &entry->value == scope_->find(entry->name));
}

std::string Interpreter::quote(const Value& value) const {
    return abridged(value.span.in(source_));
}

void Interpreter::note(std::string remark) {
    constexpr std::size_t most_notes = 10;
    if (notes_.size() < most_notes && std::ranges::find(notes_, remark) == notes_.end())
        notes_.push_back(std::move(remark));
}

Expr Interpreter::root_of(const Statement& last, const Value& value) {
    if (last.form == Statement::Form::declaration)
        throw Fault{last.begin, "the program ends in a declaration",
                    "add the expression to work on, as in x: [n]; sum(x^2)"};
    if (last.form == Statement::Form::function) {
        std::vector<Value> arguments;
        for (const Token& name : last.function->parameters)
            arguments.emplace_back(variable(name.text, name.span), name.span);
        return root_of({}, call(value, arguments, value.span));
    }
    return value.group(Action::tuple) != nullptr ? tuple(tensors(value)) : tensor(value);
}

std::vector<Definition> Interpreter::definitions() {
    std::vector<Definition> named;
    for (const Scope::Entry& entry : scope_->entries())
        if (Expr value = entry.role == Role::defined ? tensor_if_any(entry.value) : Expr{};
            value.defined())
            named.push_back(
                {std::string{entry.name}, std::move(value), std::string{entry.value.first_name}});
    return named;
}

void Interpreter::adopt(const Program& program) {
    for (const Expr& variable : program.symbols)
        globals_.add(variable.attribute<Symbol>().name, Role::declared, {variable});
    for (const std::string& size : program.sizes) globals_.add(size, Role::size, {Expr{Dim{size}}});
    for (const Definition& each : program.definitions)
        globals_.add(each.name, Role::defined, {each.value});
}

void require_distinct(std::string_view name, std::span<const Definition> definitions) {
    const auto own = std::ranges::find(definitions, name, &Definition::name);
    if (own == definitions.end()) return;
    for (const Definition& other : definitions)
        if (other.value == own->value && other.name != name && other.first_name != name)
            throw ValueError{
                fmt::format(
                    "{} and {} stand for the same formula, so no derivative can be taken by "
                    "one of them alone",
                    abridged(name), abridged(other.name)),
                fmt::format("make {} a variable, or use one name for both", abridged(name))};
}

Program Interpreter::finish(const Statement& last, const Value& value) {
    Program program;
    std::vector<Expr> values{root_of(last, value)};
    program.definitions = definitions();
    for (const Definition& definition : program.definitions) values.push_back(definition.value);
    std::vector<const Scope::Entry*> variables;
    for (const Scope::Entry& entry : globals_.entries()) {
        if (entry.role == Role::size) {
            program.sizes.emplace_back(entry.name);
        } else if (entry.role != Role::defined) {
            // The tensor may have been named after this variable's first use.
            if (entry.role == Role::undeclared) refuse_subscripted(entry.name, entry.value.span);
            variables.push_back(&entry);
        }
    }
    if (!late_sizes_.empty()) values = substitute(values, late_sizes_);
    program.root = values.front();
    for (std::size_t k = 1; k < values.size(); ++k)
        program.definitions[k - 1].value = std::move(values[k]);

    std::ranges::sort(program.sizes);
    std::ranges::sort(variables, {}, &Scope::Entry::name);
    for (const Scope::Entry* entry : variables) program.symbols.push_back(*entry->value.as<Expr>());
    program.notes = std::move(notes_);
    return program;
}

}  // namespace teq::language
