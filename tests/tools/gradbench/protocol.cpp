#include <doctest/doctest.h>

#include <teq/error.hpp>

#include "tests/tools/gradbench/client.hpp"

TEST_CASE("each message gets one line with its id, whatever the line endings") {
    CHECK(client::transcript("{\"id\": 0, \"kind\": \"start\"}\r\n\r\n"
                             "{\"id\": 1, \"kind\": \"define\", \"module\": \"gmm\"}\n"
                             "{\"id\": 2, \"kind\": \"analysis\", \"of\": 1, \"valid\": true}") ==
          "{\"id\":0,\"tool\":\"teq\"}\n{\"id\":1,\"success\":true}\n{\"id\":2}\n");
}

TEST_CASE("a line that is no message is an error") {
    for (const char* line : {"{", "[1]", R"({"kind": "start"})", R"({"id": 1})"})
        CHECK_THROWS_WITH_AS(client::transcript(line),
                             "line 1 is not a JSON object with an id and a kind", teq::ValueError);
}

TEST_CASE("compiling is timed apart, and runs go on until both minimums are met") {
    const auto timings = [](const char* input) {
        return client::ask("lse", "primal", client::Json::parse(input)).at("timings");
    };
    std::string names;
    for (const auto& timing : timings(R"({"x": [1], "min_runs": 2, "min_seconds": 0})"))
        names += timing.at("name").get<std::string>() + " ";
    CHECK(names == "prepare compile evaluate evaluate ");

    std::int64_t total = 0;
    for (const auto& timing : timings(R"({"x": [1], "min_runs": 1, "min_seconds": 0.0001})"))
        if (timing.at("name") == "evaluate") total += timing.at("nanoseconds").get<std::int64_t>();
    CHECK(total >= 100'000);
}

TEST_CASE("a bad request is answered with its cause") {
    const auto cause = [](const char* module, const char* function, const char* input) {
        return client::ask(module, function, client::Json::parse(input)).value("error", "");
    };
    CHECK(cause("nope", "primal", "{}") == "there is no module 'nope'");
    CHECK(cause("lse", "dir", "{}") == "lse has the functions 'gradient', 'primal', but not 'dir'");
    CHECK(cause("lse", "primal", "{}") == "the input has no field 'x'");
    CHECK(cause("kmeans", "cost", R"({"points": [[1, 2], [3]]})") ==
          "'points' must be a rectangular array of numbers of rank 2");
    CHECK(cause("ode", "primal", R"({"x": [1], "s": 0})") == "'s' must be an integer from 1 up");
    CHECK(cause("det", "primal", R"({"ell": 40})") == "expansion by minors takes 'ell' up to 14");
}
