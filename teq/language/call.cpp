#include "teq/language/call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "teq/language/advice.hpp"
#include "teq/language/libraries.hpp"
#include "teq/language/operators.hpp"

namespace teq::language {
namespace {

/// Reads parameters as Python writes them: `x, *rest, axis=0`.
std::vector<Slot> read_slots(std::string_view text) {
    std::vector<Slot> slots;
    while (!text.empty()) {
        const std::string_view part = text.substr(0, text.find(", "));
        const bool variadic = part.starts_with('*');
        const std::size_t equals = part.find('=');
        slots.push_back({part.substr(variadic ? 1 : 0, equals),
                         variadic || equals != std::string_view::npos, variadic});
        text.remove_prefix(std::min(text.size(), part.size() + 2));
    }
    return slots;
}

/// The position of the slot that a keyword names, in NumPy's or PyTorch's spelling.
std::size_t slot_named(const std::vector<Slot>& slots, std::string_view keyword) {
    const auto place = [&](std::string_view name) {
        return static_cast<std::size_t>(std::ranges::find(slots, name, &Slot::name) -
                                        slots.begin());
    };
    if (place(keyword) < slots.size()) return place(keyword);
    return place(keyword == "dim" ? "axis" : keyword == "keepdim" ? "keepdims" : keyword);
}

}  // namespace

std::vector<std::vector<const Value*>> match_arguments(const Signature& signature,
                                                       std::span<const Value> arguments,
                                                       std::string_view source, Span span) {
    const auto refuse = [&](std::uint32_t at, const std::string& problem) {
        std::string hint;
        for (const Value& argument : arguments)
            if (hint.empty() && arguments.size() > signature.slots.size())
                hint = decimal_comma_hint(source, argument.span.end);
        const std::string name = abridged(signature.function);
        return Fault{at, fmt::format("{} {}", name, problem),
                     hint.empty() ? fmt::format("write {}({})", name, signature.text) : hint};
    };
    const std::vector<Slot>& slots = signature.slots;
    std::vector<std::vector<const Value*>> matched(slots.size());
    std::size_t next = 0;
    bool keywords = false;
    for (const Value& argument : arguments) {
        const std::uint32_t at = argument.span.begin;
        if (const Group* pair = argument.group(Action::keyword)) {
            const std::string_view keyword = pair->items[0].as<Text>()->text;
            const std::size_t slot = slot_named(slots, keyword);
            if (slot == slots.size())
                throw refuse(at, fmt::format("has no parameter {}", abridged(keyword)));
            if (!matched[slot].empty())
                throw refuse(at, fmt::format("is given {} twice", slots[slot].name));
            matched[slot].push_back(&pair->items[1]);
            keywords = true;
            continue;
        }
        if (keywords) throw refuse(at, "needs its named arguments last");
        if (next == slots.size())
            throw refuse(at, fmt::format("takes {} {}, but is given {}", next,
                                         next == 1 ? "argument" : "arguments", arguments.size()));
        matched[next].push_back(&argument);
        if (!slots[next].variadic) ++next;
    }
    for (std::size_t k = 0; k < slots.size(); ++k)
        if (matched[k].empty() && !slots[k].optional)
            throw refuse(span.begin, fmt::format("needs its argument {}", slots[k].name));
    return matched;
}

Call::Call(Interpreter& interpreter, const Builtin& builtin, std::string_view typed_name,
           std::span<const Value> arguments, Span span)
    : interpreter_{interpreter},
      typed_name_{typed_name},
      span_{span},
      signature_{builtin.name, std::string{builtin.parameters}, read_slots(builtin.parameters)},
      arguments_{arguments},
      matched_{match_arguments(signature_, arguments, interpreter.source(), span)} {
    review_library_call(*this);
}

const std::vector<const Value*>& Call::given(std::string_view name) const {
    return matched_.at(slot_named(signature_.slots, name));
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
    std::vector<const Value*> items;
    for (const Value& item : group->items) items.push_back(&item);
    return items;
}

std::vector<Expr> Call::tensors(std::string_view name) const {
    const bool variadic = signature_.slots[slot_named(signature_.slots, name)].variadic;
    if (!variadic && has(name) && value(name).sequence() == nullptr)
        throw fault(name, fmt::format("{} needs a list of tensors here", signature_.function),
                    "put them in brackets, as in [a, b]");
    std::vector<Expr> result;
    for (const Value* item : variadic ? given(name) : spread(name))
        result.push_back(interpreter_.tensor(*item));
    return result;
}

Shape Call::shape(std::string_view name, bool may_be_negative) const {
    Shape result;
    for (const Value* item : spread(name))
        result.push_back(may_be_negative ? interpreter_.size(*item)
                                         : axis_size(interpreter_, *item));
    return result;
}

int Call::integer(std::string_view name, int otherwise) const {
    return has(name) ? fixed_integer(interpreter_, value(name)) : otherwise;
}

std::vector<int> Call::integers(std::string_view name) const {
    std::vector<int> result;
    for (const Value* item : spread(name)) result.push_back(fixed_integer(interpreter_, *item));
    return result;
}

Axes Call::axes(const Axes& otherwise) const {
    if (given("axis").empty()) return otherwise;
    return has("axis") ? Axes{integers("axis")} : Axes{};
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
    throw fault(name, fmt::format("{} needs its {} in quotes", signature_.function, name),
                "put \" round it");
}

Fault Call::fault(std::string_view name, const std::string& cause, std::string hint) const {
    return {given(name).empty() ? span_.begin : value(name).span.begin, cause, std::move(hint)};
}

}  // namespace teq::language
