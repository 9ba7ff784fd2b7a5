# Turns the C++ blocks of each page into one test case, in which a block sees the names of those
# before it. A line that prints must give its comment.
function close_page() {
    for (; depth > 0; --depth) body = body "}\n"
}

FNR == 1 {
    close_page()
    page = FILENAME
    sub(/.*\//, "", page)
}
/^```cpp/ {
    if (depth == 0) body = body "TEST_CASE_FIXTURE(InScratchFolder, \"" page "\")\n"
    body = body "{\n#line " FNR + 1 " \"" page "\"\n"
    ++depth
    inside = 1
    ending = ""
    next
}
/^```/ && inside {
    body = body ending
    inside = 0
}
!inside { next }

/^#include/ {
    includes = includes $0 "\n"
    # ONNX files are optional. MPI's example is only compiled, as it needs mpirun.
    if_onnx = "if (!teq::test::skipped_without(teq::test::Need::onnx_files)) {"
    $0 = /onnx/ ? if_onnx : /mpi/ ? "if constexpr (false) {" : ""
    if ($0 != "") ending = "}\n"
}
/^ *fmt::print.*; +\/\/ / {
    split($0, sides, /; +\/\/ /)
    sub(/print/, "format", sides[1])
    $0 = "CHECK(" sides[1] " == R\"doc(" sides[2] ")doc\" \"\\n\");"
}
{ body = body $0 "\n" }

END {
    close_page()
    print "#include \"tests/docs/examples.hpp\"\n" includes body
}
