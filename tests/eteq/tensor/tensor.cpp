#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

TEST_CASE("the tests' matcher tells a wrong small entry from rounding") {
    CHECK_FALSE(parse_tensor("2e-20") == near("1e-20"));
    CHECK_FALSE(parse_tensor("[1, 2e-11]") == near("[1, 1e-11]"));
    CHECK_FALSE(parse_tensor("1e-16") == near("0"));
    CHECK(parse_tensor("[1, 1e-16]") == near("[1, 0]"));
    CHECK(parse_tensor("1e-16") == near_or_noise(0.0));
    CHECK_FALSE(parse_tensor("1e-12") == near_or_noise(0.0));
}

TEST_CASE("a new tensor is aligned zeros") {
    const Tensor tensor{DType::f32, {2, 3}};
    CHECK(tensor.values() == std::vector<double>(6, 0.0));
    CHECK(tensor.bytes().size() == 24);
    CHECK(reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % 64 == 0);
    CHECK(Tensor{DType::f64, {1000, 0}}.size() == 0);
}

TEST_CASE("a copy of a tensor has its own elements") {
    const Tensor original{{1, 2}, {2}};
    Tensor copy = original;
    CHECK(copy == original);
    copy.data<double>()[0] = 5;
    CHECK(original == near("[1, 2]"));
}

TEST_CASE("tensors convert between element types") {
    const Tensor x{{-1.9, 0, 0.1}, {3}};
    CHECK(x.cast(DType::i64).values() == std::vector<double>{-1, 0, 0});
    CHECK(x.cast(DType::boolean).values() == std::vector<double>{1, 0, 1});
    CHECK(x.cast(DType::f32).data<float>()[2] == 0.1F);
    CHECK_ERROR(Tensor{std::nan("")}.cast(DType::i64), ValueError, "does not fit");
}

TEST_CASE("misuse of a tensor names the cause") {
    const Tensor x{{1, 2}, {2}};
    CHECK_ERROR(x.data<float>(), ValueError, "holds f64, not f32");
    CHECK_ERROR(x.item(), ValueError, "[2]");
    CHECK_ERROR(x.reshaped({3}), ValueError, "2 values do not fill the shape [3]");
    CHECK_ERROR(Tensor(DType::f64, {-1}), ValueError, "negative");
    CHECK_ERROR(Tensor(DType::tuple, {1}), ValueError, "tuple");
}

TEST_CASE("a tensor that cannot fit is refused before it is allocated") {
    CHECK_ERROR(Tensor(DType::f64, {1000000, 1000000}, "the Hessian"), LimitError,
                "the Hessian of shape [1000000, 1000000] needs 8 TB");
    const std::int64_t wraps_around = std::int64_t{1} << 32;
    CHECK_THROWS_AS(Tensor(DType::f64, {wraps_around, wraps_around}), LimitError);
    CHECK_ERROR(evaluate(eye(Dim{"n"}), {}, {{"n", 10000000}}), LimitError, "[10000000, 10000000]");
}

TEST_CASE("nested lists are read, and written so that they read back") {
    CHECK(to_string(parse_tensor("[[1, 2e3], [NaN, -inf]]")) == "[[1, 2000], [nan, -inf]]");
    CHECK(to_string(parse_tensor(" [ +.5,\n\u22122., true, 1e999, ] ")) == "[0.5, -2, 1, inf]");
    CHECK(parse_tensor("-3") == Tensor{-3});
    CHECK(parse_tensor("[[], []]").extents() == Extents{2, 0});
    const Tensor awkward{{0.1 + 0.2, 5e-324, -0.0}, {3}};
    CHECK(parse_tensor(to_string(awkward)) == awkward);
}

TEST_CASE("a malformed list is refused") {
    CHECK_ERROR(parse_tensor("[[1, 2], [3]]"), ValueError, "2 and 1");
    CHECK_ERROR(parse_tensor("[1, [2]]"), ValueError, "numbers and lists");
    CHECK_ERROR(parse_tensor("[[], 2]"), ValueError, "numbers and lists");
    CHECK_ERROR(parse_tensor("[1, 2"), ValueError, "closing ]");
    CHECK_ERROR(parse_tensor("[1 2]"), ValueError, "\"1 2\" is not a number");
    CHECK_ERROR(parse_tensor("1,5"), ValueError, "unexpected");
    CHECK_ERROR(parse_tensor("--1"), ValueError, "not a number");
    CHECK_ERROR(parse_tensor(""), ValueError, "a number should follow");
    CHECK_THROWS_AS(parse_tensor(std::string(100000, '[')), LimitError);
}

}  // namespace
}  // namespace teq::test
