#pragma once

#include <map>
#include <string>

#include <teq/io.hpp>

namespace teq::test {

/// An array that pytorch_values.py computed, with PyTorch 2.10 in f64.
inline const Tensor& pytorch(const std::string& name) {
    static const NamedTensors file = read_npz(PYTORCH_VALUES);
    static const std::map<std::string, Tensor> arrays{file.begin(), file.end()};
    return arrays.at(name);
}

}  // namespace teq::test
