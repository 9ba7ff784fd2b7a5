#pragma once

#include <filesystem>
#include <set>

#include <onnx/onnx_pb.h>

#include <teq/onnx.hpp>

namespace teq::onnx {

/// Gives the tensors of a model's file, from inside it or from its folder, and bounds how much the
/// model grows while it is read.
class Storage {
public:
    explicit Storage(const std::filesystem::path& model);

    /// Takes the data out of `tensor`, so that the weights are in memory once.
    Array take_array(::onnx::TensorProto& tensor);
    /// Counts memory that the files do not account for; throws LimitError if it is too much.
    void grow_by(std::size_t bytes);
    /// The files of external data that have been read.
    [[nodiscard]] const std::set<std::filesystem::path>& opened() const { return opened_; }

private:
    std::string read_external(const ::onnx::TensorProto& tensor, std::uint64_t expected);

    std::filesystem::path folder_;
    std::set<std::filesystem::path> opened_;
    std::size_t room_;
};

}  // namespace teq::onnx
