# Turns each C++ block of a page into a test case. A line that prints must give its comment.
BEGIN { print "#include <doctest/doctest.h>\n#include <teq/teq.hpp>" }
/^```cpp/ { print "TEST_CASE(\"the example at line " FNR "\") {"; inside = 1; next }
/^```/ && inside { print "}"; inside = 0 }
!inside { next }
/^fmt::print/ {
    split($0, sides, ";  // ")
    sub(/print/, "format", sides[1])
    $0 = "CHECK(" sides[1] " == \"" sides[2] "\\n\");"
}
{ print }
