#include "teq/language/interpreter/signature.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "teq/language/syntax/spelling.hpp"

namespace teq::language {

Signature::Signature(std::string_view function, std::string_view written)
    : name{function}, usage{fmt::format("{}({})", function, written)} {
    for (const std::string_view part : split_list(written)) {
        const bool variadic = part.starts_with('*');
        const std::string_view word = part.substr(variadic ? 1 : 0, part.find('='));
        parameters.push_back({word, word != part, variadic});
    }
}

Signature::Signature(const FunctionSyntax& function)
    : name{abridged(function.name.text)}, usage{name + '('} {
    for (const Token& parameter : function.parameters) {
        usage.append(parameters.empty() ? "" : ", ").append(parameter.text);
        parameters.push_back({parameter.text});
    }
    usage += ')';
}

std::size_t Signature::position(std::string_view keyword) const {
    const auto found = std::ranges::find(parameters, keyword, &Parameter::name);
    if (found == parameters.end() && (keyword == "dim" || keyword == "keepdim"))
        return position(keyword == "dim" ? "axis" : "keepdims");
    return found - parameters.begin();
}

Signature::Match Signature::match(std::span<const Value> arguments, std::string_view source,
                                  Span span) const {
    const auto refuse = [&](std::uint32_t at, const std::string& problem) {
        std::string hint;
        for (const Value& argument : arguments)
            if (hint.empty() && arguments.size() > parameters.size())
                hint = decimal_comma_hint(source, argument.span.end);
        return Fault{at, fmt::format("{} {}", name, problem),
                     hint.empty() ? "write " + usage : hint};
    };
    Match matched(parameters.size());
    std::size_t next = 0;
    bool keywords = false;
    for (const Value& argument : arguments) {
        const std::uint32_t at = argument.span.begin;
        if (const Group* pair = argument.group(Action::keyword)) {
            const std::string_view keyword = pair->items[0].as<Text>()->text;
            const std::size_t named = position(keyword);
            if (named == parameters.size())
                throw refuse(at, fmt::format("has no parameter {}", abridged(keyword)));
            if (!matched[named].empty())
                throw refuse(at, fmt::format("is given {} twice", parameters[named].name));
            matched[named].push_back(&pair->items[1]);
            keywords = true;
            continue;
        }
        if (keywords) throw refuse(at, "needs its named arguments last");
        if (next == parameters.size())
            throw refuse(at, fmt::format("takes {} {}, but is given {}", next,
                                         next == 1 ? "argument" : "arguments", arguments.size()));
        matched[next].push_back(&argument);
        if (!parameters[next].variadic) ++next;
    }
    for (std::size_t k = 0; k < parameters.size(); ++k)
        if (matched[k].empty() && !parameters[k].optional)
            throw refuse(span.begin, fmt::format("needs its argument {}", parameters[k].name));
    return matched;
}

}  // namespace teq::language
