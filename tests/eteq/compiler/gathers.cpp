#include <cmath>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

// Work on the rows of a table moves to the side of a look-up that has fewer rows.
namespace teq::test {
namespace {

Expr row_by_row(const Expr& rows, const Expr& weights) {
    const Expr unit = rows / norm(rows, 1, true);
    const Expr joined = concat({sin(matmul(unit, weights)), slice(softmax(rows), 1, {1, 3})}, 1);
    return joined * expand_dims(max(stack({rows, cos(rows)}), {0, 2}), 1);
}

Tensor positions(const Extents& extents, std::int64_t size) {
    Tensor indices{DType::i64, extents};
    for (std::int64_t k = 0; std::int64_t& index : indices.data<std::int64_t>())
        index = k++ * 7 % (2 * size) - size;
    return indices;
}

}  // namespace

TEST_CASE("work on either side of a gather keeps its value, slope and index check") {
    const Expr weights = symbol("W", {4, 3});
    for (const auto& [size, extents] : std::vector<std::pair<std::int64_t, Extents>>{
             {5, {50}}, {50, {5}}, {50, {2, 3}}, {5, {5}}}) {
        const Expr table = symbol("X", {size, 4});
        const Expr indices = symbol("i", {extents.begin(), extents.end()}, DType::i64);
        Random random{2};
        Bindings values;
        values.set(table, random.tensor({size, 4}, -1, 1));
        values.set(weights, random.tensor({4, 3}, -1, 1));
        values.set(indices, positions(extents, size));
        for (const Expr& root : {gather(row_by_row(table, weights), indices),
                                 row_by_row(gather(table, reshape(indices, {-1})), weights)}) {
            const std::vector roots{root, derive(sum(root * root), table)};
            for (const Expr& each : roots)
                CHECK(run_native({each}, values).front() == near(evaluate(each, values)));

            Bindings outside = values;
            Tensor wrong = positions(extents, size);
            wrong.data<std::int64_t>().back() = size;
            outside.set(indices, wrong);
            CHECK_THROWS_AS(run_native({root}, outside), ValueError);
        }
    }
}

TEST_CASE("a row that no index takes has the slope 0, even if it is infinite") {
    const Expr table = symbol("x", {300}), indices = symbol("i", {200}, DType::i64);
    Tensor entries = Random{3}.tensor({300});
    entries.data<double>()[200] = INFINITY;
    const Bindings values{{table, entries}, {indices, positions({200}, 300)}};
    const Expr slopes = derive(sum(sin(gather(table * table, indices))), table);
    const Tensor native = run_native({slopes}, values).front();
    CHECK(native == near(evaluate(slopes, values)));
    CHECK(native.values()[200] == 0);
}

TEST_CASE("a few rows of a large product need no memory for the others") {
    const Expr table = symbol("X", {100'000, 8}), weights = symbol("W", {8, 8});
    const Expr indices = symbol("i", {10}, DType::i64);
    const Expr root = gather(tanh(matmul(table, weights)), indices);
    CHECK(compile({table, weights, indices}, {root}).executable().scratch_bytes() < 10'000);
}

}  // namespace teq::test
