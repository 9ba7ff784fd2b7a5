#include "eteq/compiler/schedule/passes.hpp"

#include <fstream>
#include <map>
#include <sstream>

#include <doctest/doctest.h>

#include <teq/derive.hpp>
#include <teq/parse.hpp>
#include <teq/transform.hpp>

#include "eteq/compiler/emit/emit.hpp"
#include "eteq/compiler/ir/listing.hpp"
#include "eteq/compiler/lower/lower.hpp"

// Each pass on the listing that it leaves. The targets are fixed, so no machine differs.
namespace teq::compiler {
namespace {

constexpr Target avx2{.passes = {}, .vector_bytes = 32, .skips_zeros = true, .unrolls = true};

/// The plan of a program as it is written, after these passes.
Plan planned(std::string_view text, std::initializer_list<void (*)(Plan&)> passes = {},
             const Target& target = avx2) {
    const std::vector roots{parse(text).root};
    Plan plan = lower(prepare(make_source(free_symbols(roots), roots), {.simplify = false}, target),
                      target);
    for (const auto run : passes) run(plan);
    return plan;
}

/// A listing as it stands in these tests, on a new line.
template <class Code>
std::string shown(const Code& code) {
    return '\n' + listing(code);
}

Program emitted(const Plan& plan) {
    Program program = emit_loops(plan);
    remove_dead_code(program);
    place_buffers(program);
    return program;
}

TEST_CASE("lowering fuses slices and elementwise work into one kernel") {
    CHECK(shown(planned("x: [100]; exp(x[1:] - x[:-1])*2")) == R"(
for i0 < 99:
  out0[i0] = exp(x[i0 + 1] - x[i0]) * 2
)");
}

TEST_CASE("lowering marks the places that a scatter reaches, and does not count") {
    CHECK(shown(planned("i: [100] int; scatter_add(ones([100]), i, 50) > 0")) == R"(
for i0 < 50:
  out0[i0] = 0
for i1 < 100:
  out0[checked(i[i1], 50)] |= bool(1)
)");
}

TEST_CASE("calls on single entries share a vector") {
    const Plan plan = planned("q: [9]; [sin(q[0])*q[1], sin(q[5]) + q[2], 1/sin(q[7])]");
    CHECK(listing(emitted(plan)).find("f64x3 = sin(") != std::string::npos);
}

TEST_CASE("lowering stores what a broadcast would compute many times") {
    CHECK(shown(planned("A: [100, 50]; x: [50]; A*sin(x)")) == R"(
t3: f64[50]
for i0 < 50:
  t3[i0] = sin(x[i0])
for i1 < 100, i2 < 50:
  out0[i1, i2] = A[i1, i2] * t3[i2]
)");
}

TEST_CASE("lowering stores the end of a chain of work, and not each dear link") {
    CHECK(shown(planned("x: [50000]; P: [50000, 3]; ((x + 1)*(x/(x + 2)))[:, None]*P")) == R"(
t3: f64[50000]
for i0 < 50000:
  t3[i0] = (x[i0] + 1) * (x[i0] / (x[i0] + 2))
for i1 < 50000, i2 < 3:
  out0[i1, i2] = t3[i1] * P[i1, i2]
)");
}

TEST_CASE("one factorisation serves a solve and a determinant") {
    CHECK(shown(planned("A: [20, 20]; b: [20]; solve(A, b)*logdet(A)")).ends_with(R"(
&t4[0] = factor(&A[0, 0])
&t3[0] = solve(&t4[0], &b[0])
&t5 = logdet(&t4[0])
for i0 < 20:
  out0[i0] = t3[i0] * t5
)"));
}

TEST_CASE("a sum skips known zeros only for a target that wants that") {
    const char* triangular = "A: [20, 20]; b: [20]; tril(A) @ b";
    CHECK(shown(planned(triangular)).ends_with(" * b[i1]), where i0 - i1 >= 0\n"));
    CHECK(shown(planned(triangular, {}, {})).ends_with(" * b[i1])\n"));

    const char* pooled = "A: [200, 8]; W: [8, 100]; grad(sum(max(A @ W, axis=0)), W)";
    CHECK(shown(planned(pooled)).ends_with(" != 0\n"));
    CHECK(shown(planned(pooled, {}, {})).ends_with("])\n"));
}

TEST_CASE("what is made from a mostly zero tensor is mostly zero, if its form says so") {
    const auto is_searched = [](const std::string& factor) {
        const std::string given = "A: [200, 8]; S, G: [200, 100]; hit = S == min(S, axis=0); ";
        return shown(planned(given + "A.T @ (" + factor + ")")).ends_with(" != 0\n");
    };
    CHECK(is_searched("hit*G"));
    CHECK(is_searched("-where(hit & (G > 0), G, 0)/S"));
    CHECK_FALSE(is_searched("where(hit, G, 1)"));
    CHECK_FALSE(is_searched("G/hit"));
    CHECK_FALSE(is_searched("(S == min(G, axis=0))*G"));
}

TEST_CASE("the extreme of entries that were shifted by their own bound takes no second search") {
    const auto searches = [](const std::string& formula) {
        const std::string text = shown(planned("X: [30, 40]; " + formula));
        int count = 0;
        for (auto at = text.find("imum(X["); at != text.npos; at = text.find("imum(X[", at + 1))
            ++count;
        return count;
    };
    CHECK(searches("max(X - max(X))") == 1);
    CHECK(searches("min(X - min(X, axis=1, keepdims=True), axis=1)") == 1);
    CHECK(searches("max(X - maximum(max(X, axis=0, keepdims=True), 0), axis=0)") == 1);
    // With -inf in X, this is NaN, and max(X) - min(X) is not.
    CHECK(searches("max(X - min(X))") == 2);
    CHECK(searches("max(X - max(X, axis=0, keepdims=True), axis=1)") == 2);
}

TEST_CASE("a scalar state is carried from step to step") {
    CHECK(shown(planned("u: [100]; f(h, x) = sin(h) + x; scan(f, 0, u)")).ends_with(R"(
repeat i0 < 100:
  i1 = i0 % 2
  carry t3 as t4, then t5
  t5 = sin(t4) + u[i0]
  t6[i0] = t5
for i2 < 100:
  out0[i2] = t6[i2]
)"));
}

TEST_CASE("each product gets its own copy of a cheap, wide operand") {
    CHECK(shown(planned("p: [1024]; V, W: [1024, 64]; D = p[:, None] - p; D @ V + D @ W",
                        {recompute_operands}))
              .ends_with(R"(
for i0 < 1024, i1 < 1024:
  t4[i0, i1] = p[i0] - p[i1]
for i2 < 1024, i3 < 1024, i4 < 64:
  t5[i2, i4] = sum(t4[i2, i3] * V[i3, i4])
for i0 < 1024, i1 < 1024:
  t7[i0, i1] = p[i0] - p[i1]
for i5 < 1024, i6 < 1024, i7 < 64:
  t6[i5, i7] = sum(t7[i5, i6] * W[i6, i7])
for i8 < 1024, i9 < 64:
  out0[i8, i9] = t5[i8, i9] + t6[i8, i9]
)"));
}

TEST_CASE("an operand that lies across the vectors is transposed first") {
    CHECK(shown(planned("A, B: [64, 64]; A @ B.T", {choose_layouts})) == R"(
t3: f64[64, 64]
for i1 < 64, i2 < 64 in vectors:
  t3[i1, i2] = B[i2, i1]
for i0 < 64, i1 < 64, i2 < 64 in vectors:
  out0[i0, i2] = sum(A[i0, i1] * t3[i1, i2])
)");
}

TEST_CASE("blocking shrinks a temporary to one block, and gives each task its own total") {
    CHECK(shown(planned("x: [1000000]; y = exp(x); sum(y) + sum(y*x)",
                        {choose_layouts, block_for_cache})) == R"(
t3: f64[]
t4: f64[]
t5: f64[66]
t6: f64[66]
t7: f64[4000]
for i4 < 66 in vectors:
  t5[i4] = 0
for i5 < 66 in vectors:
  t6[i5] = 0
repeat i6 < 250 in 66 tasks i3:
  for i0 < 4000 in vectors:
    t7[i0] = exp(x[i0 + 4000*i6])
  for i1 < 4000 in vectors:
    t5[i3] += sum(t7[i1])
  for i2 < 4000 in vectors:
    t6[i3] += sum(t7[i2] * x[i2 + 4000*i6])
for i4 < 66 in vectors:
  t3 = sum(t5[i4])
for i5 < 66 in vectors:
  t4 = sum(t6[i5])
out0 = t3 + t4
)");
}

TEST_CASE("a product reads long rows through narrow panels") {
    CHECK(shown(planned("A: [32, 256]; B: [256, 240]; A @ B", {choose_layouts, pack_panels})) == R"(
t4: f64[256, 12]
repeat i3 < 20:
  for i1 < 256, i2 < 12 in vectors:
    t4[i1, i2] = B[i1, i2 + 12*i3]
  for i0 < 32, i1 < 256, i2 < 12 in vectors:
    out0[i0, i2 + 12*i3] = sum(A[i0, i1] * t4[i1, i2])
)");
}

TEST_CASE("a temporary lives in the output only if each element replaces its own") {
    const auto first_line = [](std::string_view text) {
        const std::string all = listing(planned(text, {choose_layouts, compute_in_outputs}));
        return all.substr(0, all.find('\n'));
    };
    CHECK(first_line("x: [100000]; y = exp(x); y/sum(y)") == "t2: f64[100000], in out0");
    CHECK(first_line("x: [100000]; y = exp(x); y[::-1]/sum(y)") == "t2: f64[100000]");
}

TEST_CASE("a loop is cut where a condition changes") {
    CHECK(shown(emitted(
              planned("x: [100]; concat([[0], x[1:] - x[:-1]])", {lay_out_row_major}, {}))) == R"(
routine 0:
  out0[0] = 0
  for 0 <= v5 < 99:
    v6: f64 = x[v5 + 1]
    v7: f64 = x[v5]
    v8: f64 = v6 - v7
    out0[v5 + 1] = v8
)");
}

TEST_CASE("a tile of vectors is written out in each step") {
    CHECK(shown(emitted(planned("x: [64]; 2*x", {choose_layouts}))) == R"(
routine 0:
  for 0 <= v2 < 8:
    v4: f64x4 = x[8*v2]
    v6: f64x4 = v4 * 2
    v7: f64x4 = x[8*v2 + 4]
    v8: f64x4 = 2 * v7
    out0[8*v2] = v6
    out0[8*v2 + 4] = v8
)");
}

TEST_CASE("a store dies when its readers have the value in a register") {
    Program program = emit_loops(planned("x: []; A: [100]; A*exp(x)", {choose_layouts}));
    CHECK(listing(program).find("t3[0] = ") != std::string::npos);
    remove_dead_code(program);
    CHECK(listing(program).find("t3") == std::string::npos);
}

TEST_CASE("buffers share memory when their lives do not overlap") {
    const Plan plan =
        planned("x: [8]; A: [8, 8]; A @ (A @ (A @ (A @ x)))", {lay_out_row_major}, {});
    CHECK(shown(emitted(plan)).starts_with(R"(
t3: f64[8], at byte 0
t4: f64[8], at byte 64
t5: f64[8], at byte 0
)"));
}

TEST_CASE("the architecture page shows what the compiler does") {
    std::ostringstream page;
    page << std::ifstream{SOURCE_ROOT "/docs/architecture.md"}.rdbuf();
    const auto program = parse("A: [4096, 64]; x: [64]; b: [4096]; sum((A @ x - b)^2)");
    const std::vector slope{derive(program.root, program.find("x"))};

    std::map<std::string, std::string> listings;
    const auto note = [&](std::string_view stage, std::string_view text) {
        listings.emplace(stage, text);
    };
    std::ignore =
        compile(free_symbols(slope), slope, {.vector_bytes = 32, .on_stage = note}).executable();
    for (const char* stage : {"lower", "block"}) {
        INFO(listings.at(stage));
        CHECK(page.str().find(listings.at(stage)) != std::string::npos);
    }
    CHECK(!listings.contains("pack"));
}

}  // namespace
}  // namespace teq::compiler
