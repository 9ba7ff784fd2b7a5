#include <algorithm>

#include <doctest/doctest.h>

#include <teq/io.hpp>
#include <teq/parse.hpp>

#include "tests/support/skip.hpp"
#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

TEST_CASE_FIXTURE(Shell, "names stay text in every format, as its own tool reads it") {
    NamedTensors values;
    std::string program = "0";
    for (const char* name :
         {"a \"b'", "a\\", "a*/b", "a\nb\x01", "a=b", "$x_{%#&~^}<|>", "重み", "вес"}) {
        values.emplace_back(name, 1.0 + static_cast<double>(values.size()));
        program += " + " + quote_name(name) + "^2/2";
    }
    std::ignore = file("f.teq", program);
    write_npz(path() / "in.npz", values);
    std::ranges::sort(values, {}, &NamedTensors::value_type::first);

    CHECK(output("derive -f f.teq --at in.npz -o out.npz").empty());
    CHECK((read_npz(path() / "out.npz") == values));
    CHECK(output("derive -f f.teq a=b --at a=b=7") == "7\n");
    CHECK(output("derive -f f.teq --order 0 | derive -f - --order 0 --at in.npz") == "102\n");
    CHECK(output("for e in json py c svg; do derive -f f.teq -o f.$e; done").empty());
    CHECK(output("cc -std=c99 -pedantic -Wall -Werror -fsyntax-only f.c").empty());

    if (skipped_without(Need::scipy)) return;
    std::ignore = file("check.py", R"(import json, numpy, xml.dom.minidom, f
names = sorted(numpy.load("out.npz"), key=str.encode)
assert [result["target"] for result in json.load(open("f.json", "rb"))["results"]] == names
assert f.derivative(*range(6), вес=6, 重み=7) == tuple(range(8))
drawn = {text.firstChild.data for text in xml.dom.minidom.parse("f.svg").getElementsByTagName("text")}
print([name for name in names if name not in drawn])
)");
    CHECK(output("python3 check.py") == "['a\\nb\\x01']\n");
}

}  // namespace
}  // namespace teq::test
