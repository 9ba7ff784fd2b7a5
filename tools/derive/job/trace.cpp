#include "tools/derive/job/trace.hpp"

#include <fmt/format.h>

#include <teq/graph.hpp>
#include <teq/op_table.hpp>
#include <teq/print.hpp>

#include "tools/derive/system/streams.hpp"

namespace command {

std::string brief(const teq::Expr& expr) {
    constexpr std::size_t most_nodes = 150;
    std::size_t seen = 0;
    const teq::Graph graph{expr, [&](const teq::Expr&) { return ++seen > most_nodes; }};
    if (seen > most_nodes) return fmt::format("{}(...)", expr.info().name);
    std::string text = teq::to_string(expr);
    for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', end))
        text.replace(end, 1, "; ");
    return text;
}

void report_step(std::string_view rule, const teq::Expr& before, const teq::Expr& after) {
    print_remark(fmt::format("{}: {}  ->  {}", rule, brief(before), brief(after)));
}

void report_stage(std::string_view stage, std::string_view listing) {
    print_remark(fmt::format("== {}\n{}", stage, listing));
}

}  // namespace command
