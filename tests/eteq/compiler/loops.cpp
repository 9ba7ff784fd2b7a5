#include <teq/derive.hpp>
#include <teq/parse.hpp>

#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// Compares the value and all gradients with the reference, on one thread and on several. Returns
/// the plan after the named pass, which is empty if that changed nothing.
std::string check_program(const std::string& text, std::string_view pass = {}) {
    CAPTURE(text);
    const std::vector value{parse(text).root};
    const std::vector<Expr> inputs = free_symbols(value);
    std::vector<Expr> roots = derive(value[0], inputs);
    roots.push_back(value[0]);
    Bindings at;
    Random random{1};
    for (const Expr& input : inputs) at.set(input, random.tensor(extents(input.shape())));

    std::string plan;
    const auto note = [&](std::string_view stage, std::string_view listing) {
        if (stage == pass) plan = listing;
    };
    const std::vector<Tensor> alone = run_native(roots, at, {.threads = 1, .on_stage = note});
    const std::vector<Tensor> shared = run_native(roots, at, {.threads = 4});
    const std::vector<Tensor> reference = evaluate(roots, at);
    for (std::size_t k = 0; k < roots.size(); ++k) {
        CHECK(alone[k] == near_or_noise(reference[k], 1e-7));
        CHECK(shared[k].values() == alone[k].values());
    }
    return plan;
}

}  // namespace

TEST_CASE("threads share the batch of a loop, with its totals") {
    for (const std::string rows : {"1024", "1031"}) {
        const std::string start = "S: [" + rows + ", 2]; p: [2]; U: [60]\n";
        CHECK(check_program(start + R"(
            step(s, u) = s + stack([s[:, 1], u*u - p[0]*sin(s[:, 0]) - p[1]*s[:, 1]], axis=1)/50
            sum(scan(step, S, U)[-1]^2))",
                            "share")
                  .find(" tasks ") != std::string::npos);
        check_program(start + "step(s, u) = sin(s*exp(u*p[0]))*(1 + u); sum(scan(step, S, U)^2)");
    }
}

TEST_CASE("a loop whose rows meet is not dealt out") {
    const std::string start = "S: [2048]; U: [60]\n";
    for (const char* step :
         {"sin(s[::-1]) + u", "sin(s) + u*mean(s)", "sin(s) + u*s[0]", "sin(concat([s[1:], [u]]))"})
        CHECK(check_program(start + "step(s, u) = " + step + "; sum(scan(step, S, U)^2)", "share")
                  .empty());
}

TEST_CASE("threads share a batch of factorisations, each with working memory of its own") {
    for (const char* function :
         {"sum(exp(eigvalsh(A + A.mT)))", "sum(inv(A + 9*eye(6)))", "sum(qr(A + 9*eye(6))[1])"})
        CHECK(check_program(std::string{"A: [401, 6, 6]; "} + function, "share").find(" tasks ") !=
              std::string::npos);
}

TEST_CASE("a short loop over tiny tensors is written out") {
    const std::string plan = check_program(R"(q: [5]; s: [2]
        turn(v, t) = [cos(t)*v[0] - v[1], sin(t)*v[1] + 1]
        sum(scan(turn, s, q)^2))",
                                           "lower");
    CHECK(plan.find("repeat") == std::string::npos);
}

TEST_CASE("a long scatter adds up the same in any order of rows") {
    for (const std::string rows : {"128", "1003", "40000"})
        for (const char* group : {"// 37 % 30", "*7 % 30 - 30"})
            check_program("a: [30]; x: [" + rows + "]; sum(sin(a[arange(" + rows + ")" + group +
                          "]*x))");
}

}  // namespace teq::test
