#include "tests/support/skip.hpp"

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/onnx.hpp>

namespace teq::test {
namespace {

struct Probe {
    std::string_view name;
    bool is_met = false;
};

bool runs_quietly(const std::string& command) {
    // NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe)
    return std::system((command + " >/dev/null 2>&1").c_str()) == 0;
}

Probe probe(Need need) {
    switch (need) {
        case Need::graphviz: return {"Graphviz", runs_quietly("command -v dot")};
        case Need::onnx_files: return {"the feature onnx", onnx::has_file_support()};
        case Need::onnx_runtime:
            return {"python3 with onnxruntime", runs_quietly("python3 -c 'import onnxruntime'")};
        case Need::onnx_test_data:
            return {"ONNX's test data", std::filesystem::exists(onnx_node_tests)};
        case Need::scipy: return {"python3 with SciPy", runs_quietly("python3 -c 'import scipy'")};
    }
    std::abort();
}

}  // namespace

bool skipped_without(Need need) {
    static std::map<Need, Probe> probes;
    if (!probes.contains(need)) probes[need] = probe(need);
    if (probes[need].is_met) return false;

    // A case counts once, however often it asks.
    static const doctest::detail::TestCase* last_skipped = nullptr;
    const doctest::detail::TestCase* running = doctest::getContextOptions()->currentTest;
    if (running != last_skipped)
        fmt::print("[skipped] without {}: {}\n", probes[need].name, running->m_name);
    last_skipped = running;
    return true;
}

}  // namespace teq::test
