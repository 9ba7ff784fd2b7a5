// Runs under `mpirun -n 2`.

#include <teq/mpi.hpp>

#include "tests/eteq/training/network.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

MpiWorld& world() {
    static MpiWorld ranks;
    return ranks;
}

}  // namespace

TEST_CASE("two ranks give the weights that one process gives on the joined batch") {
    REQUIRE(world().size() == 2);
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Network network{5, dtype};
        const Expr loss = mean_over_ranks(network.loss);
        const double tolerance = dtype == DType::f64 ? 1e-13 : 1e-5;
        const Expr half = slice(network.x, 0, {3 * world().rank(), 3 * world().rank() + 3});
        Session shared{{.threads = 1, .communicator = &world()}};
        Session alone{{.threads = 1}};
        for (int step = 0; step < 10; ++step) {
            const Tensor batch = Random(step).tensor({6, 4}, -1, 1, dtype);
            const Tensor share = evaluate(half, {{network.x, batch}});
            CHECK(shared.run({loss, network.train}, {{network.x, share}})[0] ==
                  near(alone.run({loss, network.train}, {{network.x, batch}})[0], tolerance));
        }
        CHECK(shared.value(network.w) == near(alone.value(network.w), tolerance));
        CHECK(shared.value(network.u) == near(alone.value(network.u), tolerance));
    }
}

TEST_CASE("means over ranks may nest, and be derived") {
    const Expr x = placeholder("x");
    const Expr variance = mean_over_ranks(pow(x - mean_over_ranks(x), 2));
    Session session{{.threads = 1, .communicator = &world()}};
    const double mine = world().rank() == 0 ? 1 : 7;
    const auto results = session.run({variance, x, derive(variance, x)}, {{x, mine}});
    CHECK(results[0].item() == 9);
    CHECK(results[1].item() == mine);
    CHECK(results[2].item() == 2 * (mine - 4));
}

}  // namespace teq::test
