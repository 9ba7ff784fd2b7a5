#pragma once

#include <string_view>

namespace teq::test {

/// What a test may need that a machine may lack.
enum class Need { graphviz, onnx_files, onnx_runtime, onnx_test_data, scipy };

/// Whether the need is not met, as in `if (skipped_without(Need::scipy)) return;`. If so, this
/// prints the line by which tools/test.sh counts the running case as skipped.
[[nodiscard]] bool skipped_without(Need need);

/// Where Debian's libonnx-testdata installs ONNX's own node tests.
inline constexpr std::string_view onnx_node_tests = "/usr/share/libonnx-testdata/data/node";

}  // namespace teq::test
