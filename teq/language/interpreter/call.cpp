#include "teq/language/interpreter/call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "teq/ir/lists.hpp"

namespace teq::language {

Call::Call(Interpreter& interpreter, const Signature& signature, std::string_view typed_name,
           std::span<const Value> arguments, Span span)
    : interpreter_{interpreter},
      signature_{signature},
      typed_name_{typed_name},
      span_{span},
      arguments_{arguments},
      matched_{signature.match(arguments, interpreter.source(), span)} {}

const std::vector<const Value*>& Call::given(std::string_view name) const {
    return matched_.at(signature_.position(name));
}

bool Call::has(std::string_view name) const {
    return !given(name).empty() && !value(name).is_none();
}

bool Call::is_none(std::string_view name) const { return !given(name).empty() && !has(name); }

bool Call::is_positional(std::string_view name) const {
    return has(name) && std::ranges::any_of(arguments_, [&](const Value& argument) {
               return &argument == &value(name);
           });
}

const Value& Call::value(std::string_view name) const { return *given(name).at(0); }

std::vector<const Value*> Call::spread(std::string_view name) const {
    if (!has(name)) return {};
    const Group* group = value(name).sequence();
    if (group == nullptr || given(name).size() > 1) return given(name);
    return mapped(group->items, [&](const Value& item) { return &item; });
}

std::vector<Expr> Call::tensors(std::string_view name) const {
    const bool variadic = signature_.parameters[signature_.position(name)].variadic;
    if (!variadic && has(name) && value(name).sequence() == nullptr)
        throw fault(name, fmt::format("{} needs a list of tensors here", signature_.name),
                    "put them in brackets, as in [a, b]");
    return mapped(variadic ? given(name) : spread(name),
                  [&](const Value* item) { return interpreter_.tensor(*item); });
}

Shape Call::shape(std::string_view name, bool may_be_negative) const {
    return mapped(spread(name), [&](const Value* item) {
        return may_be_negative ? interpreter_.size(*item) : interpreter_.axis_size(*item);
    });
}

int Call::integer(std::string_view name, int otherwise) const {
    return has(name) ? interpreter_.fixed_integer(value(name)) : otherwise;
}

std::vector<int> Call::integers(std::string_view name) const {
    return mapped(spread(name),
                  [&](const Value* item) { return interpreter_.fixed_integer(*item); });
}

Axes Call::axes(const Axes& otherwise) const {
    return has("axis") ? Axes{integers("axis")} : is_none("axis") ? Axes{} : otherwise;
}

Sliding Call::sliding() const {
    const auto steps = [&](std::string_view name) {
        const std::vector<int> given = integers(name);
        if (std::ranges::any_of(given, [](int step) { return step < 1; }))
            throw fault(name, fmt::format("a {} must be at least 1", name),
                        "leave it out for the default");
        return std::vector<std::int64_t>{given.begin(), given.end()};
    };
    return {steps("stride"), steps("dilation"), shape("padding"),
            shape(has("padding_after") ? "padding_after" : "padding")};
}

bool Call::flag(std::string_view name) const {
    if (!has(name)) return false;
    const Expr word = tensor(name);
    const Number* truth = constant_of(word.op() == Op::cast ? word.operand(0) : word);
    if (truth == nullptr || (*truth != 0 && *truth != 1))
        throw fault(name, fmt::format("{} must be True or False", name),
                    fmt::format("write {}=True", name));
    return *truth == 1;
}

std::string_view Call::text(std::string_view name) const {
    if (const auto* quoted = value(name).as<Text>()) return quoted->text;
    throw fault(name, fmt::format("{} needs its {} in quotes", signature_.name, name),
                "put \" round it");
}

Fault Call::fault(std::string_view name, const std::string& cause, std::string hint) const {
    return {given(name).empty() ? span_.begin : value(name).span.begin, cause, std::move(hint)};
}

}  // namespace teq::language
