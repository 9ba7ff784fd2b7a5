// Takes random expressions and their gradients along every route to a number. It is cheap enough
// for long runs; see docs/install.md.

#include <array>
#include <map>

#include <teq/teq.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {
namespace {

/// So many samples are compiled as one function, and so many functions as one C file.
constexpr std::uint64_t batch_size = 10;
constexpr std::uint64_t file_size = 20;

/// The settings follow from the seed, so that a failing one can be run alone.
struct Settings {
    explicit Settings(std::uint64_t seed)
        : batch{seed / batch_size},
          sample{.depth = static_cast<int>(1 + seed % 3),
                 .dtype = batch % 5 == 4 ? DType::f32 : DType::f64,
                 .max_size = batch % 7 == 6 ? 19 : 5},
          compile{.threads = 1,
                  .simplify = batch % 4 != 3,
                  .vector_bytes = std::array{64, 32, 16}[batch % 3]} {}

    std::uint64_t batch;
    SampleOptions sample;
    CompileOptions compile;
};

/// The reference for the gradient itself: a central difference along a random direction.
void check_slope(const Sample& sample, const Expr& x, const Tensor& gradient, Random& random) {
    constexpr double step = 1e-6;
    const Tensor direction = random.tensor(gradient.extents());
    const auto total_at = [&](double distance) {
        Tensor point = *sample.values.find(x);
        for (std::size_t k = 0; double& entry : point.data<double>())
            entry += distance * direction.data<double>()[k++];
        Bindings values = sample.values;
        values.set(x.attribute<Symbol>().name, point);
        return evaluate(sum(sample.root), values, sample.sizes).item();
    };
    double slope = 0;
    for (std::size_t k = 0; const double entry : gradient.values())
        slope += entry * direction.data<double>()[k++];
    const double above = total_at(step);
    const double difference = (above - total_at(-step)) / (2 * step);
    INFO("finite differences");
    // The difference has the rounding error of the totals, divided by the step.
    const double tolerance = 1e-5 + 1e-8 * std::abs(above);
    CHECK(Tensor{slope} == near(difference, tolerance).or_within(tolerance));
}

/// Samples with symbols of their own and literal sizes, as one function.
struct Batch {
    std::vector<Expr> roots;
    Bindings values;
    std::vector<Tensor> expected;
    std::vector<std::uint64_t> seed_of;

    void add(std::uint64_t seed) {
        CAPTURE(seed);
        const Sample sample = random_sample(seed, Settings{seed}.sample);
        Random random{~seed};
        const Expr& x = sample.inputs[random.below(std::ssize(sample.inputs))];
        INFO(to_string(sample.root), " by ", to_string(x));
        const std::vector<Expr> raw{sample.root, derive(sample.root, x)};
        const std::vector<Tensor> reference = evaluate(raw, sample.values, sample.sizes);
        if (x.dtype() == DType::f64) check_slope(sample, x, reference[1], random);
        const std::vector<Expr> sized = bind_sizes(raw, sample.sizes);
        const bool has_empty_size = sample.sizes.at("m") == 0 || sample.sizes.at("n") == 0;
        for (const Goal goal : {Goal::length, Goal::work}) {
            INFO("simplified for ", std::string{goal == Goal::length ? "length" : "work"});
            // The short form takes a named size to be at least 1.
            const auto& given = goal == Goal::length && has_empty_size ? sized : raw;
            const std::vector<Expr> simple = simplify(given, {goal});
            const std::vector<Tensor> results = evaluate(simple, sample.values, sample.sizes);
            for (const std::size_t k : {0U, 1U}) {
                CHECK((simple[k].type() == given[k].type()));
                CHECK(results[k] == near_or_noise(reference[k]));
            }
        }

        Substitutions renamed;
        for (const Expr& old : free_symbols(sized)) {
            const std::string name = old.attribute<Symbol>().name + "_" + std::to_string(seed);
            renamed.emplace_back(old, symbol(name, old.shape(), old.dtype()));
            values.set(name, *sample.values.find(old));
        }
        for (std::size_t k = 0; const Expr& root : substitute(sized, renamed)) {
            roots.push_back(root);
            expected.push_back(reference[k++]);
            seed_of.push_back(seed);
        }
    }

    void check(const std::string& route, const std::vector<Tensor>& results) const {
        for (std::size_t k = 0; k < roots.size(); ++k) {
            INFO(route, ", seed := ", seed_of[k]);
            CHECK(results[k] == near_or_noise(expected[k]));
        }
    }
};

TEST_CASE("raw, simplified, native and C results agree on random expressions") {
    std::map<std::uint64_t, std::vector<std::uint64_t>> batches;
    for (const std::uint64_t seed : seeds(70)) batches[Settings{seed}.batch].push_back(seed);

    Exported exported;
    for (std::size_t done = 0; const auto& entry : batches) {
        const std::vector<std::uint64_t>& members = entry.second;
        const std::string label = "the batch from seed " + std::to_string(members.front());
        INFO(label);
        const CompileOptions options = Settings{members.front()}.compile;
        Batch batch;
        for (const std::uint64_t seed : members) CHECK_NOTHROW(batch.add(seed));
        CHECK_NOTHROW(batch.check("native", run_native(batch.roots, batch.values, options)));
        CHECK_NOTHROW(exported.add(label, batch.roots, batch.values,
                                   std::bind_front(&Batch::check, batch, "C"),
                                   {.simplify = options.simplify}));
        ++done;
        if (done % file_size == 0 || done == batches.size())
            std::exchange(exported, {}).run_unchecked();
    }
}

}  // namespace
}  // namespace teq::test
