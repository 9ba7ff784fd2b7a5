#include <array>
#include <random>

#include <doctest/doctest.h>

#include <teq/parse.hpp>

#include "tests/support/random.hpp"

namespace teq {
namespace {

constexpr std::string_view preamble =
    "v: [n]; k: [m] int; A: [m, n]; S: [3, 3] symmetric; I: [2, 2, 6, 6]; g(h, x) = h*x\n";

constexpr auto originals = std::to_array<std::string_view>({
    "r = A @ v - 1.5e-1 ; sum ( r ^ 2 , axis = 0 , keepdims = True ) / n",
    "f ( a , b ) = { t = a * b ; ( t , - t ) } ; loop ( f , [ 0 ] , [ v ] , length = n ) [ 2 ]",
    "A [ 1 : - 1 : 2 , None , ... ] . T + v [ k // 2 ] [ 0 ] + S [ [ 0 , 1 ] , 2 ] [ 1 ]",
    "where ( ( 0 < x <= 1 ) | ~ ( y == 2 ) , np.sin ( x ) ² , max ( `a b` , 0 ) )",
    "einsum ( \"ij,j->iik\" , A , v , shape = [ m , m , 2 ] ) [ 0 ] . shape [ 1 ]",
    "w , V = eigh ( S ) ; grad ( norm ( w , 1 ) , S ) + jacobian ( cofactor ( S , V ) , x )",
    "unslice ( slice ( v , [ 2 ] , 0 , 1 , [ 2 ] ) , n , 0 , 1 , [ 2 ] ) + arange ( 0 , n , 1 )",
    "scatter_add ( gather ( A , k , 1 , 1 ) , k , n , 0 , 0 ) + cast ( [ 1 ] , \"i64\" )",
    "max_pool ( conv2d ( I , I , 1 , 3 , 1 , 1 ) , 2 , 1 , 0 ) * conv_filter ( I , I , [ 2 , 2 , 1 "
    ", 1 ] )",
    "conv_input ( I , conv ( I , I ) , I . shape , 1 , 0 ) + avg_pool ( I , ( 1 , 1 ) , 1 )",
    "concat ( [ scan ( g , 0 , v ) , vmap ( sum , A ) , reshape ( A , - 1 ) , zeros ( 2 ) ] , 0 )",
    "u : [ n + 1 , 2 ] f32 ; transpose ( u , [ 1 , 0 ] ) @ tril ( u , 1 ) @ eye ( 2 ) % det ( S )",
    "coproduct ( A , A ) + reverse_cumsum ( A , 1 ) + argmax ( A , 0 ) + jvp ( sin ( v ) , v , v )",
});

constexpr auto operands = std::to_array<std::string_view>({
    "0",  "-1",   "7",      "1/2",    "10^9", "2^62", "inf",   "0/0",  "x",
    "v",  "k",    "A",      "I",      "g",    "n",    "None",  "True", "[]",
    "()", "[[]]", "(v, v)", "[0, 0]", "\"\"", "...",  "v > 0", "\xE2", "\n",
});

std::vector<std::string_view> words_of(std::string_view text) {
    std::vector<std::string_view> words;
    for (std::size_t at = 0; at < text.size(); at += words.back().size() + 1)
        words.push_back(text.substr(at, text.find(' ', at) - at));
    return words;
}

std::string mutated(std::string_view original, std::mt19937_64& random) {
    std::vector<std::string_view> words = words_of(original);
    const auto pick = [&](auto& items) -> auto& { return items[random() % items.size()]; };
    for (auto changes = 1 + random() % 2; changes > 0; --changes) {
        const std::vector<std::string_view> others = words_of(pick(originals));
        const std::string_view word = random() % 3 == 0 ? pick(others) : pick(operands);
        pick(words) = random() % 10 == 0 ? "" : word;
    }
    std::string text{preamble};
    for (const std::string_view word : words) text.append(word).append(" ");
    return text;
}

TEST_CASE("a damaged program is read, or refused with a ParseError") {
    for (const std::string_view original : originals)
        CHECK_NOTHROW(parse(std::string{preamble}.append(original)));
    int read = 0;
    int refused = 0;
    for (const auto seed : test::seeds(3000)) {
        std::mt19937_64 random{seed};
        const std::string text = mutated(originals[seed % originals.size()], random);
        CAPTURE(text);
        try {
            CHECK(parse(text).root.defined());
            ++read;
        } catch (const ParseError& error) {
            CHECK(error.report().starts_with(error.what()));
            ++refused;
        }
    }
    CHECK(read >= test::floor_of(90));
    CHECK(refused >= test::floor_of(2500));
}

}  // namespace
}  // namespace teq
