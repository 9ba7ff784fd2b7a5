// What an index or `where` leaves out adds exactly 0 to a derivative, whatever lies between it and
// the NaN. Each gradient is compared with the one where the unused entries are ordinary numbers.

#include "tests/properties/samples.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

class MaskCheck {
public:
    /// In the values, `?` marks an entry that the formula does not use.
    void operator()(const std::string& program, const std::string& target,
                    const std::map<std::string, std::string>& values, int order = 1) {
        const auto with = [&](const std::string& number) {
            Bindings at;
            for (auto [name, text] : values) {
                for (auto mark = text.find('?'); mark != std::string::npos; mark = text.find('?'))
                    text.replace(mark, 1, number);
                at.set(name, parse_tensor(text));
            }
            return at;
        };
        const Program parsed = parse(program);
        const Expr result = derivative(parsed.root, parsed.target(target), order);
        const Bindings ordinary = with("0.7");
        CHECK(
            check_derivative(parsed.root, parsed.target(target), result, ordinary, {.order = order})
                .passed);
        routes_.add(program, result, with("nan"),
                    [expected = evaluate(result, ordinary)](const Tensor& actual) {
                        CHECK(actual == near(expected));
                    });
    }

private:
    Routes routes_;
};

TEST_CASE("a mask passes through linear algebra") {
    MaskCheck check;
    const std::map<std::string, std::string> system{{"A", "[[2, 0], [1, 2]]"},
                                                    {"B", "[[1, ?], [3, ?]]"}};
    check("A, B: [2, 2]; sum(solve(A, B)[:, 0])", "A", system);
    check("A, B: [2, 2]; sum(solve(A, log(B))[:, 0]^2)", "B", system);
    check("A, B: [2, 2]; sum(solve(A, B)[:, 0])", "A", system, 2);
    check("a, b: [3]; cross(log(a), b)[0]", "b", {{"a", "[?, 2, 3]"}, {"b", "[?, 1, 5]"}});
    check("a, b: [3]; cross(log(a), b)[0]", "a", {{"a", "[?, 2, 3]"}, {"b", "[?, 1, 5]"}});
    check("S: [2, 2, 2]; sum(eigvalsh(S)[0]^3)", "S",
          {{"S", "[[[2, 1], [1, 3]], [[?, ?], [?, ?]]]"}});
}

TEST_CASE("a mask passes through a convolution") {
    MaskCheck check;
    const std::string declared = "x: [2, 1, 4]; w: [2, 1, 2]; ";
    const std::map<std::string, std::string> corner{{"x", "[[[1, 2, 3, ?]], [[?, ?, ?, ?]]]"},
                                                    {"w", "[[[1, 2]], [[?, ?]]]"}};
    for (const char* target : {"x", "w"})
        for (const int order : {1, 2})
            check(declared + "sum(conv(log(x), exp(w))[0, 0, :2]^2)", target, corner, order);
    for (const char* target : {"x", "w"})
        check("x: [1, 1, 4]; w: [1, 1, 1]; sum(conv(log(x), w, stride=2)^2)", target,
              {{"x", "[[[2, ?, 3, ?]]]"}, {"w", "[[[2]]]"}});
    check("x: [1, 2, 2]; w: [2, 1, 2]; sum(conv(x, w, groups=2)[:, 0]^2)", "w",
          {{"x", "[[[2, 3], [?, ?]]]"}, {"w", "[[[2, 1]], [[?, ?]]]"}});
}

TEST_CASE("a mask passes through a loop") {
    MaskCheck check;
    const std::map<std::string, std::string> unused_end{{"w", "0.5"}, {"u", "[1, 2, ?]"}};
    for (const int order : {1, 2, 3})
        check("u: [3]; f(h, x) = tanh(w*h + x); scan(f, 1, u)[1]^2", "w", unused_end, order);
    for (const int order : {1, 2})
        check("u: [3]; f(h, x) = tanh(w*h + x); scan(f, 1, log(u))[1]", "u", unused_end, order);

    const std::map<std::string, std::string> gaps{{"w", "0.5"}, {"u", "[1, ?, 2]"}};
    check(
        "u: [3]; f(h, x) = where(x[0] > 0, sin(h)*x[1], h)\n"
        "scan(f, 1, stack([[1, 0, 1], log(w*u)], axis=1))[-1]",
        "u", gaps);
    check("u: [2]; f(h, x) = where(h > 100, log(a), h*x); scan(f, w, u)[-1]", "a",
          {{"w", "0.5"}, {"u", "[1, 2]"}, {"a", "?"}});

    const std::map<std::string, std::string> lanes{
        {"W", "[[1, 2], [0.5, -1]]"}, {"s", "[[1, 2], [?, ?]]"}, {"u", "[0.1, 0.2]"}};
    for (const char* target : {"W", "s"})
        check("W, s: [2, 2]; u: [2]; f(h, x) = tanh(h @ W + x); sum(scan(f, log(s), u)[:, 0])",
              target, lanes);
    check("s: [2]; u: [2]; f(h, x) = sin(w*h) + x; scan(f, s, u)[-1, 0]", "w",
          {{"w", "0.5"}, {"s", "[1, ?]"}, {"u", "[1, 2]"}});
}

}  // namespace
}  // namespace teq::test
