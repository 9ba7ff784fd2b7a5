#include <exception>
#include <iostream>

#include "tools/gradbench/protocol.hpp"

int main(int argc, char** /*argv*/) {
    if (argc > 1) {
        std::cerr << "usage: gradbench\n"
                     "Answers GradBench's messages, one JSON object a line, on standard input.\n";
        return 2;
    }
    std::ios::sync_with_stdio(false);
    try {
        gradbench::serve(std::cin, std::cout);
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
