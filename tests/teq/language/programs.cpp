#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/derive.hpp>
#include <teq/graph.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

namespace teq {
namespace {

bool same_root(std::string_view a, std::string_view b) { return parse(a).root == parse(b).root; }

std::string hint_for_target(const Program& program, std::string_view name) {
    try {
        std::ignore = program.target(name);
    } catch (const ValueError& error) {
        return error.what() + ("; " + error.hint());
    }
    return {};
}

TEST_CASE("a program lists its variables, sizes and definitions") {
    const Program program = parse(
        "S: [n, n] symmetric; k, j: [m] int; c: bool; unused: [2] f64\nr = a*S; B*r", {DType::f32});
    const Dim n{"n"};
    const Expr s = symmetric_symbol("S", n, DType::f32);
    const std::vector<Expr> symbols{symbol("B", {}, DType::f32),
                                    s,
                                    symbol("a", {}, DType::f32),
                                    symbol("c", {}, DType::boolean),
                                    symbol("j", {Dim{"m"}}, DType::i64),
                                    symbol("k", {Dim{"m"}}, DType::i64),
                                    symbol("unused", {2})};
    CHECK((program.symbols == symbols));
    CHECK(program.sizes == std::vector<std::string>{"m", "n"});
    CHECK((program.target("r") == symbols[2] * s));
    CHECK((program.target("unused") == symbols.back()));
    CHECK(program.notes.empty());
    CHECK(parse("v = [x, y]; parts = [v, [x]]; x").definitions.size() == 1);
}

TEST_CASE("a target must be something to derive by") {
    const Program program = parse("k: [n] int; c = 2; c*theta^2*w");
    CHECK(hint_for_target(program, "tehta") ==
          "the program has no variable tehta; did you mean theta?");
    CHECK(hint_for_target(program, "W").ends_with("did you mean w?"));
    CHECK(hint_for_target(program, "velocity").ends_with("its variables are k, theta, w"));
    CHECK(hint_for_target(program, "n").starts_with("n is a size"));
    CHECK(hint_for_target(program, "c").find("is a constant") != std::string::npos);
    CHECK(hint_for_target(program, "k").find("i64") != std::string::npos);
}

TEST_CASE("only pi and inf are reserved") {
    CHECK(parse("e + E + I + lambda + gamma + int + θ + sum*sum(x₁) + π_1").symbols.size() == 10);
    CHECK(parse("e^2 + e^3").notes ==
          std::vector<std::string>{"e is a variable here; write exp(x) for the exponential"});
    CHECK(parse("e: []; e^x + exp(x)").notes.empty());
}

TEST_CASE("any name can be quoted") {
    for (const std::string name : {"x", "θ", "pi", "None", "πr", "fc1.weight", "a b", "2x", "`\\",
                                   "\\x41", "line\nend", "\xFF", "#;"}) {
        CAPTURE(name);
        CHECK((parse(quote_name(name)).root == symbol(name)));
    }
    CHECK(quote_name("θ_1") == "θ_1");
}

TEST_CASE("statements run in order, and the last gives the root") {
    CHECK(same_root("# comment\n\n;h = sin(x);; h = h^2 # again\r\n\r\nh;\n", "sin(x)^2"));
    CHECK(same_root("y = x^2", "x^2"));
    CHECK(same_root("f(x, y) = x*y", "x*y"));
    CHECK(same_root("r = x - 1\n- r^2", "-(x - 1)^2"));
    CHECK(same_root("q: [2]; (a, b) = q; a*b", "q: [2]; q[0]*q[1]"));
}

TEST_CASE("functions") {
    CHECK(same_root("f(x, y) = x/y; f(y, x) + f(y=1, x=z)", "y/x + z/1"));
    CHECK(same_root("f(x) = a*x; a = 2; b = f(y); a = 3; b + f(y)", "2*y + 3*y"));
    CHECK(same_root("twice(f, x) = f(f(x)); g(x) = sin(x); twice(g, y)", "sin(sin(y))"));
    CHECK(same_root("f(x) = {\n t = x^2\n g(y) = t*y\n g(g(x))\n}\nf(z) + t", "z^2*(z^2*z) + t"));
    CHECK(same_root("v: [n]; head(x, k) = x[:k]; head(v, 2)", "v: [n]; v[:2]"));
    CHECK(same_root("sin(x) = x; sin(y)", "y"));
    CHECK(parse("f(x) = x^2; f(y)").symbols.size() == 1);
}

TEST_CASE("a derivative inside a function is by the parameter alone") {
    const Expr x = symbol("x");
    const Expr t = symbol("t");
    CHECK((parse("f(y) = grad(x*y, x); f(x)").root == substitute(derive(x * t, x), {{t, x}})));
    CHECK((parse("f(t) = grad(t^3, t); f(3)").root == substitute(derive(pow(t, 3), t), {{t, 3}})));
    CHECK(same_root("f(t) = t^3; grad(f, 3)", "f(t) = grad(t^3, t); f(3)"));
    CHECK(parse("v: [5]; f(x, k) = grad(sum(x), x)[:k]; f(v, 2)").root.shape() == Shape{2});
}

TEST_CASE("long programs take linear time and no stack") {
    constexpr unsigned terms = 100'000;
    std::string sum = "x";
    std::string lines = "a0 = x\n";
    for (unsigned k = 1; k <= terms; ++k) {
        sum += " + x";
        lines += fmt::format("a{} = sin(a{})\n", k, k - 1);
    }
    CHECK(Graph{parse(sum).root}.size() == terms + 1);
    CHECK(Graph{parse(lines).root}.size() == terms + 1);
}

TEST_CASE("a function is run once for the same arguments") {
    std::string text = "f0(x) = sin(x)\n";
    for (int k = 1; k <= 100; ++k) text += fmt::format("f{0}(x) = f{1}(x)*f{1}(x)\n", k, k - 1);
    CHECK(Graph{parse(text + "f100(y)").root}.size() == 102);
}

}  // namespace
}  // namespace teq
