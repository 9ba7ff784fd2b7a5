#include "tests/support/random_element.hpp"

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "tests/support/random.hpp"

namespace teq::test {
namespace {

class ElementMaker {
public:
    ElementMaker(std::uint64_t seed, const Expr& point)
        : random_{seed}, vectors_{slice(point, 0, {0, 3}), slice(point, 0, {3, 6})} {}

    Expr run() && {
        for (int steps = 3 + random_.below(10); steps > 0; --steps) vectors_.push_back(next());
        return concat({vectors_.back(), slice(vector(), 0, {1, 3})});
    }

private:
    /// One of the latest, so that most of the work is used.
    Expr vector() {
        return vectors_.rbegin()[random_.below(std::min<std::int64_t>(std::ssize(vectors_), 3))];
    }

    Expr number() {
        const Expr v = vector();
        const int kind = random_.below(6);
        if (kind < 3) return index(v, {Dim{kind}});
        if (kind == 3) return random_.pick({0.0, 1.0, -1.0, 0.5, 0.3});
        return kind == 4 ? tanh(matmul(v, vector())) : 1 / (2 + sum(v * v));
    }

    Expr matrix() {
        const Expr t = number();
        switch (random_.below(4)) {
            case 0:
                return stack({stack({cos(t), -sin(t), 0}), stack({sin(t), cos(t), 0}),
                              literal({0, 0, 1}, {3})});
            case 1: return literal({1, 0, 0, 0, 0, -1, 0, 0.7, 0}, {3, 3});
            case 2: return eye(3) + t * diag(sin(vector()));
            default: return stack({vector(), vector(), vector()}) / 2;
        }
    }

    Expr next() {
        const Expr v = vector();
        switch (random_.below(9)) {
            case 0: return stack({number(), number(), index(v, {Dim{0}})});
            case 1: return cross(sin(v), vector());
            case 2: return tanh(matmul(matrix(), v));
            case 3: return sin(matmul(v, matmul(matrix(), transpose(matrix()))));
            case 4: return number() * v - vector();
            case 5: return where(number() > 0.1, v, 2 * vector());
            case 6: return gather(v, literal({2, 0, 2}, {3}, DType::i64)) + vector();
            case 7: return scatter_add(v, literal({1, 1, 0}, {3}, DType::i64), 3) - number();
            default: return v / sqrt(1 + sum(v * v));
        }
    }

    Random random_;
    std::vector<Expr> vectors_;
};

}  // namespace

Expr random_element(std::uint64_t seed, const Expr& point) {
    return ElementMaker{seed, point}.run();
}

}  // namespace teq::test
