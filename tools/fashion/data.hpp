#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <teq/tensor.hpp>

namespace fashion {

/// Labelled images, read from a pair of IDX files such as `train-images-idx3-ubyte.gz` and
/// `train-labels-idx1-ubyte.gz`, or the same unpacked.
class Examples {
public:
    Examples(const std::filesystem::path& folder, const std::string& part);

    [[nodiscard]] std::size_t size() const { return labels_.size(); }
    /// The chosen images, with pixels from 0 to 1.
    [[nodiscard]] teq::Tensor images(std::span<const std::size_t> chosen) const;
    [[nodiscard]] teq::Tensor labels(std::span<const std::size_t> chosen) const;

private:
    std::vector<std::uint8_t> pixels_;
    std::vector<std::uint8_t> labels_;
};

}  // namespace fashion
