#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {
namespace {

Tensor table_from(std::string_view content, int rank = 2) {
    const ScratchFolder folder;
    return read_tensor(folder.file("table.csv", content), rank);
}

TEST_CASE("a table reads the same however it was saved") {
    for (const std::string_view content : {
             "1.5,-2\n3,4000\n",
             "1.5,-2\r\n3,4000",
             "1.5,-2\r3,4000\r",
             "\uFEFF1.5,-2\n3,4000\n",
             "\n1.5, -2\n\n\n 3 ,\u00A04e3\n\n",
             "1.5;-2\n3;4000\n",
             "1,5;\u22122\n3;4.000\n",
             "sep=;\n1,5;-2\n3;4000,0\n",
             "1,5;-2\n3;4\u00A0000,000\n",
             "1.5;-2\n3;4'000\n",
             "1,5\t-2\n3\t4000\n",
             "1.5|-2\n3|4000\n",
             "  1.5   -2\n  3 \t 4000\n",
             "\"1.5\",\"-2\"\n\"3\",\"4,000\"\n",
             "1.5,-2,\n3,4000,\n",
             ",1.5,-2\n,3,4000\n",
             "x1,x2\n1.5,-2\n3,4000\n",
             "Results; run 7\nMay 2024,\n\n\"mass, kg\",speed\n1.5,-2\n3,4000\n",
             "# 1,2\n1.5,-2\n# note\n3,4000\n",
             "mass,ratio\nkg,-\n1.5,-2\n3,4000\n",
             "```csv\n1.5,-2\n3,4000\n```\n",
             ",0,1\n0,1.5,-2\n1,3,4000\n",
             "\"\",\"a\",\"b\"\n\"first\",1.5,-2\n\"second\",3,4000\n",
             "1.5,-2\r\r\n3,4000\r\r\n",
             "Results,\n,\n1.5,-2\n3,4000\n,\n,\n",
             "Results,\n,\na,b\n1.5,-2\n3,4000\n",
             "#a,b\n1.5,-2\n#5,6\n#checked, twice\n#####\n3,4000\n",
             "\"mass\n(kg)\",\"a \"\"b\"\", c\"\n1.5,-2\n3,4000\n",
             "| a | b |\n|---|--:|\n| 1.5 | -2 |\n| 3 | 4000 |\n",
             "a,b\n,m\n1.5,-2\n3,4000\n",
             "\"2023\",\"2024\"\n1.5,-2\n3,4000\n",
             ",a,b,\n7,1.5,-2,\n9,3,4000,\n",
             ",,a,b\n1,1,1.5,-2\n1,2,3,4000\n",
             "Unnamed: 0,a,b\n0,1.5,-2\n1,3,4000\n",
             "\"a\" \"b\"\n\"7\" 1.5 -2\n\"9\" 3 4000\n",
             "a\tb\n1\t1.5\t-2\n2\t3\t4000\n",
             "     a     b\n0  1.5    -2\n1  3.0  4000\n",
             "a,b\nnorth,1.5,-2\nsouth,3,4000\n",
         }) {
        CAPTURE(content);
        CHECK(table_from(content) == parse_tensor("[[1.5, -2], [3, 4000]]"));
    }
}

TEST_CASE("a row, a column or a cell fits the declared rank") {
    CHECK(table_from("y\n1\n2\n", 1) == near("[1, 2]"));
    CHECK(table_from("1,2\n", 1) == near("[1, 2]"));
    CHECK(table_from("1\n2\n", 2) == near("[[1], [2]]"));
    CHECK(table_from("nan\n", 0) == near("nan"));
    CHECK(table_from("1,2\n3,4\n", 1).rank() == 2);
}

TEST_CASE("a damaged or ambiguous table is refused with its line") {
    CHECK_ERROR(table_from("1,2\n\n3\n"), FileError, "line 3: 1 columns, but line 1 has 2");
    CHECK_ERROR(table_from("1,2\n3,4,5\n"), FileError, "line 2: 3 columns");
    CHECK_ERROR(table_from("1,2\n3,\n"), FileError, "line 2: column 2 has no value");
    CHECK_ERROR(table_from("1,oops\n3,4\n"), FileError, "line 1: \"oops\" in column 2");
    CHECK_ERROR(table_from("1.5x\n3\n"), FileError, "line 1");
    CHECK_ERROR(table_from("about 1.5\n3\n"), FileError, "line 1");
    CHECK_ERROR(table_from("\uFF11\n3\n"), FileError, "line 1");
    CHECK_ERROR(table_from("y\n\"\"\n3\n"), FileError, "line 2: column 1 has no value");
    CHECK_ERROR(table_from("a,b\n1,\n3,\n"), FileError, "line 2: column 2 has no value");
    CHECK_ERROR(table_from("NA\n3\n"), FileError, "line 1: column 1 has no value");
    CHECK_ERROR(table_from("1\n#DIV/0!\n3\n"), FileError, "line 2");
    CHECK_ERROR(table_from("1,2\nTotal,2\n"), FileError, "line 2: \"Total\"");
    CHECK_ERROR(table_from("1,234;2\n"), FileError, "decimals or thousands");
    CHECK_ERROR(table_from("1,5;4\u202F000.5\n"), FileError, "is not a number");
    CHECK_ERROR(table_from("1;5'11\n"), FileError, "is not a number");
    CHECK_ERROR(table_from("1,5;2.5\n"), FileError, "\"2.5\"");
    CHECK_ERROR(table_from("a,b\n"), FileError, "no row of numbers");
    CHECK_ERROR(table_from(""), FileError, "no row of numbers");
    CHECK_ERROR(table_from({"1\0,\0", 4}), FileError, "not UTF-8");
}

TEST_CASE("no row of a table vanishes") {
    CHECK_ERROR(table_from("a,b\n1,2\n,\n3,4\n"), FileError, "line 3: the row has no values");
    CHECK_ERROR(table_from("a,b\n,\n3,4\n"), FileError, "line 2: the row has no values");
    CHECK_ERROR(table_from("a\tb\n1\t2\n\t\n"), FileError, "line 3: the row has no values");
    CHECK_ERROR(table_from("y\n1\n\n3\n"), FileError, "line 3: a blank line");
    CHECK_ERROR(table_from("y\n\n3\n"), FileError, "line 2: a blank line");
    for (const std::string cell : {"#NAME?", "#NV", "#¡VALOR!", "#####", "#x", "<NA>", "."})
        CHECK_ERROR(table_from("a,b\n1,2\n" + cell + ",5\n3,4\n"), FileError, "line 3");
    CHECK_ERROR(table_from("1\n#NAME?\n3\n"), FileError, "line 2: column 1 has no value");
    CHECK_ERROR(table_from("a b\n1 2\n#N/A 5\n"), FileError, "line 3: column 1 has no value");
    for (const std::string row : {"1.5,NA,", "NA,,", ",0,1", "oops,5,", "1.5x,,", "oops,5"})
        CHECK_ERROR(table_from("a,b,c\n" + row + "\n1,2,3\n"), FileError, "line 2");
}

TEST_CASE("what may be a label is not read as a number") {
    CHECK_ERROR(table_from("price\n1,5\n3,25\n"), FileError, "decimals or columns");
    CHECK_ERROR(table_from("a b\n7 1.5 2\n9 3 4\n"), FileError, "row labels or numbers");
    CHECK_ERROR(table_from("y\n1 1.5\n2 3.5\n"), FileError, "row labels or numbers");
    CHECK_ERROR(table_from("0,1\n1.5,2.0\n"), FileError, "headings or a row");
    CHECK_ERROR(table_from("2023,2024\n1.5,2.0\n"), FileError, "headings or a row");
    CHECK(table_from("0,1\n2,3.5\n") == near("[[0, 1], [2, 3.5]]"));
    CHECK(table_from("a,b\n0,1\n1.5,2.0\n") == near("[[0, 1], [1.5, 2]]"));
    CHECK(table_from("My results\n\n1 5 6\n2 7 8\n") == near("[[1, 5, 6], [2, 7, 8]]"));
}

Bindings columns_from(std::string_view content, DType dtype = DType::f64) {
    const ScratchFolder folder;
    return read_bindings(folder.file("table.csv", content),
                         {symbol("y", {Dim{"n"}}, dtype), symbol("dose", {Dim{"n"}}), symbol("b")});
}

TEST_CASE("columns are found by their headings, beside text and gaps") {
    for (const std::string_view content : {
             "dose,y\n0.5,1\n1500,2\n",
             "\uFEFFy, dose ,\r\n1,0.5,\r\n2,1500,\r\n",
             "\"\",\"site\",\"y\",\"age\",\"dose\"\n\"1\",\"b\",1,NA,0.5\n\"2\",\"y\",2,,1500\n",
             "\"y\" \"site\" \"dose\"\n\"1\" 1 \"far north\" 0.5\n\"2\" 2 NA 1500\n",
             "y\n\nsite;y;dose\nnorth, east;1;0,5\nsouth;2;1.500\n",
             "site\ty\tdose\na\t1\t0,5\n\t2\t1500\n",
             "id,y,dose\n#1,1,0.5\n#2,2,1500\n",
             "age,y,dose\n#N/A,1,0.5\n#30,9,9\n40,2,1500\n",
             "note,y,dose\n\"two\nlines, \"\"5\"\"\",1,0.5\n5\" pipe,2,1500\n",
             "note,y,dose\n\"open,1,0.5\n\"shut\",2,1500\n",
             "y,2024,dose\n1,x,0.5\n2,x,1500\n",
             "# y dose\n1 0.5\n2 1500\n",
             "#y,dose\n1,0.5\n2,1500\n",
             "| y | dose |\n|---|---|\n| 1 | 0.5 |\n| 2 | 1500 |\n",
         }) {
        CAPTURE(content);
        const Bindings::ByName expected{{"y", parse_tensor("[1, 2]")},
                                        {"dose", parse_tensor("[0.5, 1500]")}};
        CHECK((columns_from(content).by_name() == expected));
    }
    CHECK(columns_from("b,name\n3,x\n").by_name().at("b") == Tensor{3});
    CHECK(columns_from("y;price\n1.500;2,5\n").by_name().at("y") == near("[1500]"));
}

TEST_CASE("a column that is needed must be whole, and in line with its heading") {
    CHECK_ERROR(columns_from("site,y\nnorth,NA\nsouth,2\n"), FileError, "line 2: column 2 has no");
    CHECK_ERROR(columns_from("site,y\n\"a\nb\",1\nc,few\n"), FileError, "line 4: \"few\"");
    CHECK_ERROR(columns_from("site,y,z\na,1,2\nb, 3,4,\n"), FileError, "line 3: 4 columns");
    CHECK_ERROR(columns_from("body mass y\n1 2\n"), FileError, "line 2: 2 columns");
    CHECK_ERROR(columns_from("site,y\na,1\nb,2\nTotal,3\n"), FileError, "line of totals");
    CHECK_ERROR(columns_from("y,y\n1,2\n"), FileError, "two columns are named y");
    CHECK_ERROR(columns_from("Y,Dose\n1,2\n"), FileError, "no column named after a variable");
}

TEST_CASE("whole numbers are read exactly for an integer") {
    const std::string exact = "[1700000000000000001, -9223372036854775808, 1700000000000000100]";
    CHECK(to_string(parse_tensor(exact, DType::i64)) == exact);
    CHECK(to_string(columns_from("y,dose\n1700000000000000001,0.5\n-9223372036854775808.0,1\n"
                                 "1.7000000000000001e18,2\n",
                                 DType::i64)
                        .by_name()
                        .at("y")) == exact);
    CHECK_ERROR(parse_tensor("9223372036854775808", DType::i64), ValueError, "fits 64 bits");
    CHECK_ERROR(parse_tensor("nan", DType::i64), ValueError, "not a whole number");
    CHECK_ERROR(columns_from("y\n9007199254740993.5\n", DType::i64), FileError, "not a whole");
}

}  // namespace
}  // namespace teq::test
