#include <cmath>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/evaluate.hpp>
#include <teq/io.hpp>
#include <teq/parse.hpp>

#include "tests/support/near.hpp"
#include "tests/support/skip.hpp"
#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

bool holds(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

TEST_CASE_FIXTURE(Shell, "a program comes from an argument, a file or standard input") {
    std::ignore = file("f.teq", "# cosine\r\nsin(x)\r\n");
    for (const char* line : {"derive 'sin(x)' x", "derive -f f.teq x", "derive x -f - < f.teq",
                             "derive --order=1 -- 'sin(x)' x"})
        CHECK(output(line) == "cos(x)\n");
}

TEST_CASE_FIXTURE(Shell, "a program may start with a minus sign or a bracket") {
    CHECK(output("derive '-x^2' x --at x=-3") == "6\n");
    CHECK(output("derive --at o=2 '-f*o' f") == "-2\n");
    CHECK(output("derive -x x") == "-1\n");
    CHECK(output("derive --x x") == "1\n");
    CHECK(output("derive '[x,2*x]' x --at x=0") == "[1, 2]\n");
}

TEST_CASE_FIXTURE(Shell, "targets") {
    CHECK(output("derive 'x*y'") == "df_dx = y\ndf_dy = x\n");
    CHECK(output("derive 'x*y' y x") == "df_dy = x\ndf_dx = y\n");
    CHECK(output("derive 'r = exp(x); r^3' r --order 2 --at x=0") == "6\n");
    CHECK(output("derive 'u: [n]; x' u --at 'u=[1, 2]'") == "[0, 0]\n");
    CHECK(output("derive 'k: [2] int; x' ") == "df_dx = 1\n");
    CHECK(output("derive 'x*df_dx'").ends_with("_df_dx = df_dx\n"));
}

TEST_CASE_FIXTURE(Shell, "--with-value makes the root a first result") {
    CHECK(output("derive 'x^3' x --with-value --at x=2") == "value = 8\ndf_dx = 12\n");
    CHECK(output("derive 'x*value' x --with-value").ends_with("\ndf_dx = value\n"));
    CHECK(output("derive 'x^3' --order 0 --with-value") == "x^3\n");
    CHECK(holds(output("derive 'sin(x)' x --with-value --format c"),
                "(const double* x, double* value, double* df_dx)"));
    CHECK(output("derive 'x^3' x --order 2 --with-value --at x=2 -o out.npz").empty());
    CHECK(read_npz(path() / "out.npz") == NamedTensors{{"value", 8.0}, {"x", 12.0}});
    CHECK(run("derive 'x^3*y' --with-value --check").status == 0);
    check_refusal("derive x x --with-value --at x=1 -o out.npy", "2 results");
    check_refusal("derive x x --with-value --format sparse", "--with-value");
}

TEST_CASE_FIXTURE(Shell, "printed text is a program that gives the same values") {
    const std::string declarations = "X: [m, n]; s: [m]; w: [n]\n";
    const std::string call = "derive '" + declarations + "z = X @ w; sum(softplus(z))' w --order 2";
    const Bindings at{{"X", parse_tensor("[[1, 2], [-1, 0.5], [0, 3]]")},
                      {"w", parse_tensor("[0.3, -0.2]")}};
    const Tensor value =
        parse_tensor(output(call + " --at 'X=[[1, 2], [-1, 0.5], [0, 3]]' --at w=[0.3,-0.2]"));
    CHECK(evaluate(parse(declarations + output(call)).root, at) == near(value));
    CHECK(evaluate(parse(declarations + output(call + " --raw")).root, at) == near(value));
}

TEST_CASE_FIXTURE(Shell, "both back ends read and write arrays") {
    write_npz(
        path() / "in.npz",
        {{"A", parse_tensor("[[1, 2], [3, 4]]")}, {"x", parse_tensor("[9, 9]")}, {"other", 1.0}});
    write_npy(path() / "x.npy", parse_tensor("[1, -1]"));
    for (const char* options : {"", "--backend reference", "--backend native --threads 1",
                                "--backend native --raw", "--backend native --dtype f32"}) {
        CAPTURE(options);
        CHECK(output(fmt::format("derive 'A: [m, n]; x: [n]; sum((A @ x)^2)' --at in.npz --at "
                                 "x=x.npy -o out.npz {}",
                                 options))
                  .empty());
        const NamedTensors results = read_npz(path() / "out.npz");
        REQUIRE(results.size() == 2);
        CHECK(results[0].first == "A");
        CHECK(results[0].second == near("[[-2, 2], [-2, 2]]"));
        CHECK(results[1].second == near("[-8, -12]"));
        CHECK(results[1].second.dtype() == (holds(options, "f32") ? DType::f32 : DType::f64));
    }
    CHECK(output("derive 'x + 1' --order 0 --at x=1/4 -o out.npz").empty());
    CHECK(read_npz(path() / "out.npz") == NamedTensors{{"value", 1.25}});
}

TEST_CASE_FIXTURE(Shell, "high orders") {
    CHECK(output("derive 'tan(x)' x --order 12").size() < 500);
    // The derivatives of exp(exp(x) - 1) at 0 are the Bell numbers.
    CHECK(parse_tensor(output("derive 'exp(exp(x) - 1)' x --order 15 --at x=0")) ==
          near(1382958545.0));
    CHECK(parse_tensor(output("derive 'sin(2*x)' x --order 100 --at x=1")) ==
          near(std::ldexp(std::sin(2.0), 100)));
}

TEST_CASE_FIXTURE(Shell, "both back ends stabilise the root itself") {
    for (const char* backend : {"reference", "native"})
        CHECK(output(fmt::format("derive 'log(1 + exp(x))' --order 0 --at x=800 --backend {}",
                                 backend)) == "800\n");
}

TEST_CASE_FIXTURE(Shell, "sizes") {
    CHECK(output(
              "derive 'a = x/sum(ones(m)); a + x/sum(ones(n))' a --at x=1 --size m=2 --size n=2") ==
          "1\n");
    CHECK(holds(output("derive 'x: [n]; mean(x^2)' x --at x=[1,2] --format json"), "/n"));
    CHECK(output("derive 'x: [n]; mean(x)' x --size n=2 -o g.npy").empty());
    CHECK(read_npy(path() / "g.npy") == near("[0.5, 0.5]"));
    CHECK(output("derive 'x*sum(ones(n))' x --at n=3") == "3\n");
}

TEST_CASE_FIXTURE(Shell, "JSON") {
    CHECK(output("derive 'A: [m, 3]; x: [3]; A @ x' x --format json") ==
          R"({"results":[{"target":"x","shape":["m",3],"expression":"A"}]})"
          "\n");
    CHECK(holds(output("derive 'x: [n]; x' --order 0 --at 'x=[nan, -inf, 0.1]' --format json"),
                R"("value":["nan","-inf",0.1])"));
    CHECK(holds(output("derive '`a\"b`^2' --format json"), R"("target":"a\"b")"));
}

TEST_CASE_FIXTURE(Shell, "the extension picks the format") {
    for (const auto& [format, extension] : {std::pair{"text", "txt"},
                                            {"latex", "tex"},
                                            {"dot", "dot"},
                                            {"json", "json"},
                                            {"numpy", "py"},
                                            {"c", "c"}})
        CHECK(output(fmt::format("derive 'x^y' x -o f.{0} && cat f.{0}", extension)) ==
              output(fmt::format("derive 'x^y' x --format {}", format)));
    const std::string module = output("derive 'x + unused' x --format numpy --name slope");
    CHECK(holds(module, "def slope("));
    CHECK(holds(module, "unused"));
}

TEST_CASE_FIXTURE(Shell, "C takes the variables in byte order, and needs every size") {
    CHECK(holds(output("derive 'b: [n]; sum(a*b) + Z' b a --format c --size n=2 --name f"),
                "void f(const double* Z, const double* a, const double* b, double* df_db, "
                "double* df_da)"));
    CHECK(holds(output("derive 'sin(x)' --format c --dtype f32"), "cosf(x[0])"));
    check_refusal("derive 'x: [n]; sum(x)' --format c", "--size n=");
}

TEST_CASE_FIXTURE(Shell, "pictures go through Graphviz") {
    check_refusal("PATH=. " DERIVE_PATH " x -o g.svg", "Graphviz");
    if (skipped_without(Need::graphviz)) return;
    CHECK(holds(output("derive 'sin(x)' x -o 'a b.svg' && cat 'a b.svg'"), "<svg"));
    CHECK(output("derive 'sin(x)' x -o g.png && cat g.png").starts_with("\x89PNG"));
}

TEST_CASE_FIXTURE(Shell, "--stages lists the compiled program, and needs values") {
    const Outcome listed = run("derive 'x^3' x --at x=2 --stages");
    CHECK(listed.out == "12\n");
    CHECK(listed.err.starts_with("== lower\nout0 = "));
    CHECK(holds(listed.err, "== emit\nroutine 0:"));
    CHECK(run("derive 'x^3' x --stages").status == 2);
}

TEST_CASE_FIXTURE(Shell, "--check, --steps and --time report on standard error") {
    const Outcome checked =
        run("derive 'A: [n, n] symmetric; x: [n]; x @ solve(A, x)' x --order 2 --check");
    CHECK(checked.status == 0);
    CHECK(holds(checked.err, "x at sample values: check passed"));
    CHECK(run("derive 'x^3' x --at x=2 --check").status == 0);
    CHECK(run("derive 'sqrt(x)' x --at x=-1 --check").status == 1);
    CHECK(holds(run("derive 'x*log(x) - x' x --steps").err, "  ->  "));

    const std::string printing = run("derive 'sin(x)' x --time").err;
    CHECK(printing.starts_with(R"({"parse": )"));
    CHECK((holds(printing, R"("derive": )") && holds(printing, R"("simplify": )") &&
           !holds(printing, "run")));
    const std::string running = run("derive 'sin(x)' x --at x=1 --backend native --time").err;
    CHECK((holds(running, R"("compile": )") && holds(running, R"("run": )")));
    CHECK(holds(running, R"("simplify": )"));
    CHECK(!holds(running, " -"));
    CHECK(!holds(run("derive x --at x=1 --backend native --raw --time").err, "simplify"));
}

TEST_CASE_FIXTURE(Shell, "indices that are given shape a sparse matrix") {
    CHECK(run("derive 'x: [3]; i: [m] int; x[i]^2' x --at x=[1,2,3] --at i=[2,0] --format sparse")
              .out.ends_with("2 3 2\n1 3 6\n2 1 2\n"));
}

TEST_CASE_FIXTURE(Shell, "a sparse matrix is evaluated by either back end, and timed") {
    for (const std::string backend : {"reference", "native"}) {
        const Outcome outcome =
            run("derive 'x: [n]; c*x^2' x --at x=[1,2] --at c=3 --format sparse --time --backend " +
                backend);
        CHECK(outcome.out.ends_with("2 2 2\n1 1 6\n2 2 12\n"));
        CHECK(holds(outcome.err, R"("run": )"));
        CHECK(holds(outcome.err, R"("compile": )") == (backend == "native"));
    }
    check_refusal("derive 'x: [2]; c*x^2' x --at x=[1,2] --format sparse", "no value for c");
}

TEST_CASE_FIXTURE(Shell, "notes") {
    CHECK(holds(run("derive 'e^2*x' x").err, "exp(x)"));
    CHECK(holds(run("derive 'x: [n]; sum(log(x))' --order 0 --at x=[1,-1]").err,
                "NaN arose in log(x) at [1]"));
    CHECK(output("derive 'x^2' x --at x=inf") == "inf\n");
}

TEST_CASE_FIXTURE(Shell, "help and version") {
    CHECK(holds(output("derive --help"), "derive 'sin(x)*exp(-x^2)' x"));
    CHECK(output("derive --version").starts_with("derive 0."));
}

TEST_CASE_FIXTURE(Shell, "a faulty program or target is refused") {
    check_refusal("derive 'x +* y' x", "  x +* y\n     ^");
    check_refusal("derive 'sine(x)' x", "unknown function sine");
    check_refusal("derive 'a: [m]; b: [n]; a + b' a", "a is [m] and b is [n]");
    check_refusal("derive 'theta^2' tehta", "did you mean theta?");
    check_refusal("derive 'x^2' x x", "--order 2");
    check_refusal("derive '(x, y)' x", "tuple");
    check_refusal("derive '2 + 2'", "--order 0");
    check_refusal("derive -f absent.teq", "absent.teq");
    check_refusal("echo x > f.teq; derive f.teq", "-f f.teq");
}

TEST_CASE_FIXTURE(Shell, "faulty values are refused") {
    check_refusal("derive 'x*y' x --at x=1", "no value for y");
    check_refusal("derive 'x: [3]; sum(x^2)' x --at x=[1,2]", "[3]");
    check_refusal("derive 'x, y: [n]; x @ y' x --at x=[1,2] --at y=[1]", "n");
    check_refusal("derive 'x: [n]; sum(x)*y' x --at y=1", "--size n=");
    check_refusal("derive 'x^2' x --at x=1,5", "value of x");
    check_refusal("derive 'x^2' x --at y=1", "no variable y");
    check_refusal("derive 'x^2' x --at x", "NAME=VALUE");
    check_refusal("derive 'r = 2*x; r^2' x --at r=1", "defines it");
    check_refusal("derive 'x: [n]; sum(x)' x --size n=-1", "whole number");
    check_refusal("derive 'x: [n]; sum(x)' x --size m=1", "no size m");
    check_refusal("derive 'x: [n]; x' x --size n=100000000 -o g.npz", "memory");

    write_npz(path() / "whole.npz", {{"x", Tensor{DType::f64, {100}}}});
    write_npy(path() / "whole.npy", Tensor{DType::f64, {100}});
    check_refusal("head -c 300 whole.npz > cut.npz; derive 'x: [n]; sum(x)' --at cut.npz",
                  "cut.npz");
    check_refusal("head -c 300 whole.npy > cut.npy; derive 'x: [n]; sum(x)' --at x=cut.npy",
                  "cut.npy");
}

TEST_CASE_FIXTURE(Shell, "faulty options are refused") {
    check_refusal("derive", "no program");
    check_refusal("derive x --ordre 2", "--ordre");
    check_refusal("derive x --order", "needs a value");
    check_refusal("derive x --order two", "--order");
    check_refusal("derive x --order -1", "negative");
    check_refusal("derive x --order 1000000", "limit");
    check_refusal("derive 'x: [n]; sum(x)' --order 33", "limit");
    check_refusal("derive x --format word", "--format");
    check_refusal("derive x --name 'a b' --format numpy", "--name");
    check_refusal("derive x --threads 0", "--threads");
    check_refusal("derive x -o out.doc", ".doc");
    check_refusal("derive x --format json -o out.npz", "does not fit");
}

TEST_CASE_FIXTURE(Shell, "a failure leaves an existing file as it was") {
    const auto kept = file("out.json", "before");
    check_refusal("derive 'x*y' x --at x=1 -o out.json", "no value for y");
    CHECK(read_file(kept) == "before");
    check_refusal("derive x -o absent/out.json", "absent/out.json");
    check_refusal("derive x >&-", "standard output");
}

}  // namespace
}  // namespace teq::test
