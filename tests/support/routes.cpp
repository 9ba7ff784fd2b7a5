#include "tests/support/routes.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/skip.hpp"

namespace teq::test {
namespace {

constexpr std::string_view numpy_runner = R"(
import importlib, pathlib, sys
import numpy as np
np.seterr(all="ignore")
for module in pathlib.Path(sys.argv[0]).parent.glob("case*.py"):
    inputs = np.load(module.with_suffix(".npz"))
    np.save(module.with_suffix(".npy"), importlib.import_module(module.stem).derivative(**inputs))
)";

bool succeeds(const std::string& command) {
    return std::system(command.c_str()) == 0;  // NOLINT(cert-env33-c, concurrency-mt-unsafe)
}

}  // namespace

Routes::~Routes() noexcept(false) {
    if (std::uncaught_exceptions() > 0) return;
    exported_.run("-O2");
    run_numpy();
}

void Routes::add(const std::string& label, const Expr& root, const Bindings& at,
                 const Check& check) {
    const std::vector<Expr> symbols = free_symbols({&root, 1});
    const Sizes sizes = infer_sizes(symbols, at);
    const Expr for_work = simplify(stabilize({&root, 1}).front(), {Goal::work});
    const auto check_route = [&](std::string_view route, const Tensor& result) {
        INFO(label, ", ", std::string{route});
        check(result);
    };
    check_route("reference", evaluate(stabilize({&root, 1}).front(), at, sizes));
    check_route("simplified", evaluate(for_work, at, sizes));
    check_route("native", run_native({root}, at, {.sizes = sizes}).front());
    exported_.add(label, {root}, at, [check](const auto& results) { check(results.front()); });

    const std::string stem = folder_.path() / fmt::format("case{}", numpy_checks_.size());
    std::vector<std::pair<std::string, Tensor>> arrays;
    for (const Expr& symbol : symbols)
        arrays.emplace_back(symbol.attribute<Symbol>().name, *at.find(symbol));
    write_npz(stem + ".npz", arrays);
    const std::string module = to_numpy(std::array{Formula{for_work}}, {.inputs = symbols});
    write_file(stem + ".py", module);
    numpy_checks_.emplace_back(label + "\n" + module, check);
}

void Routes::add(const std::string& program, std::string_view at, std::string_view expected,
                 double tolerance, DType dtype) {
    Bindings values;
    for (std::size_t start = 0; start < at.size();) {
        const std::size_t end = std::min(at.find("; ", start), at.size());
        const std::size_t equals = at.find('=', start);
        values.set(std::string{at.substr(start, equals - start)},
                   parse_tensor(at.substr(equals + 1, end - equals - 1)));
        start = end + 2;
    }
    add(program, parse(program, {dtype}).root, values,
        [right = parse_tensor(expected), tolerance](const Tensor& result) {
            CHECK(result == relatively_near(right, tolerance));
        });
}

void Routes::run_numpy() const {
    if (skipped_without(Need::scipy)) return;
    REQUIRE(
        succeeds(fmt::format("python3 -B '{}'", folder_.file("run.py", numpy_runner).string())));
    for (std::size_t k = 0; k < numpy_checks_.size(); ++k) {
        INFO(numpy_checks_[k].first);
        numpy_checks_[k].second(read_npy(folder_.path() / fmt::format("case{}.npy", k)));
    }
}

}  // namespace teq::test
