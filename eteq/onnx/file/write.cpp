// Writes a model in protobuf's wire format. Serialising it as one message would copy every weight
// twice. So only the small parts go through protobuf, and the weights are written from where they
// are, each behind a field header that is made here.

#include <array>
#include <deque>
#include <limits>

#include <boost/hana/functional/overload.hpp>
#include <onnx/onnx_pb.h>

#include <teq/error.hpp>
#include <teq/onnx.hpp>

#include "eteq/io/file.hpp"

namespace teq::onnx {
namespace {

namespace proto = ::onnx;

constexpr std::size_t max_message_bytes = std::numeric_limits<int>::max();
/// Smaller tensors stay in the model, where shape inference can read them.
constexpr std::size_t least_external_bytes = 1024;

void fill_graph(const NodeGraph& graph, proto::GraphProto& target, bool with_initializers);

void fill_header(const Array& array, proto::TensorProto& tensor) {
    tensor.set_name(array.name);
    tensor.set_data_type(static_cast<int>(array.element));
    tensor.mutable_dims()->Add(array.extents.begin(), array.extents.end());
}

void fill_tensor(const Array& array, proto::TensorProto& tensor) {
    if (array.element != ElementType::string)
        tensor.set_raw_data(*array.bytes);
    else if (!tensor.ParseFromString(*array.bytes))
        throw ValueError{"the strings of " + array.name + " are not a TensorProto"};
    fill_header(array, tensor);
}

void fill_declaration(const ValueInfo& info, proto::ValueInfoProto& value) {
    value.set_name(info.name);
    if (info.element == ElementType::undefined) {
        if (!info.other_type.empty() && !value.mutable_type()->ParseFromString(info.other_type))
            throw ValueError{"the type of " + info.name + " is not a TypeProto"};
        return;
    }
    auto& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(info.element));
    if (!info.shape) return;
    auto& shape = *type.mutable_shape();
    for (const Dim& size : *info.shape) {
        auto& written = *shape.add_dim();
        if (size.name()) written.set_dim_param(*size.name());
        if (size.literal().value_or(-1) >= 0) written.set_dim_value(size.value());
    }
}

void fill_attribute(const NodeAttribute& attribute, proto::AttributeProto& target) {
    using Kind = proto::AttributeProto;
    constexpr std::array kinds{Kind::INT,    Kind::FLOAT,   Kind::STRING, Kind::INTS,
                               Kind::FLOATS, Kind::STRINGS, Kind::TENSOR, Kind::GRAPH};
    target.set_type(kinds.at(attribute.index()));
    const auto fill = boost::hana::overload(
        [&](std::int64_t value) { target.set_i(value); }, [&](float value) { target.set_f(value); },
        [&](const std::string& value) { target.set_s(value); },
        [&](const Extents& all) { target.mutable_ints()->Add(all.begin(), all.end()); },
        [&](const std::vector<float>& all) {
            target.mutable_floats()->Add(all.begin(), all.end());
        },
        [&](const std::vector<std::string>& all) {
            for (const std::string& each : all) target.add_strings(each);
        },
        [&](const Array& array) { fill_tensor(array, *target.mutable_t()); },
        [&](const std::shared_ptr<const NodeGraph>& graph) {
            fill_graph(*graph, *target.mutable_g(), true);
        });
    std::visit(fill, attribute);
}

void fill_graph(const NodeGraph& graph, proto::GraphProto& target, bool with_initializers) {
    target.set_name(graph.name);
    for (const Node& node : graph.nodes) {
        proto::NodeProto& written = *target.add_node();
        written.set_op_type(node.op);
        if (!node.name.empty()) written.set_name(node.name);
        if (!node.domain.empty()) written.set_domain(node.domain);
        for (const std::string& name : node.inputs) written.add_input(name);
        for (const std::string& name : node.outputs) written.add_output(name);
        for (const auto& [name, attribute] : node.attributes) {
            proto::AttributeProto& slot = *written.add_attribute();
            slot.set_name(name);
            fill_attribute(attribute, slot);
        }
    }
    for (const ValueInfo& info : graph.inputs) fill_declaration(info, *target.add_input());
    for (const ValueInfo& info : graph.outputs) fill_declaration(info, *target.add_output());
    for (const ValueInfo& info : graph.values) fill_declaration(info, *target.add_value_info());
    if (!with_initializers) return;
    for (const Array& array : graph.initializers) fill_tensor(array, *target.add_initializer());
}

/// What precedes `length` bytes of a field in the wire format.
std::string field_head(std::uint32_t field, std::size_t length) {
    using Stream = google::protobuf::io::CodedOutputStream;
    constexpr std::uint32_t length_delimited = 2;
    std::array<std::uint8_t, 16> head{};
    std::uint8_t* end = Stream::WriteTagToArray(field << 3U | length_delimited, head.data());
    return {head.data(), Stream::WriteVarint64ToArray(length, end)};
}

/// A model's file as pieces, among which the weights are only viewed, so that none is copied.
class Encoding {
public:
    /// With a `data_file`, large weights become its `data()`.
    explicit Encoding(const Model& model, const std::string& data_file = {}) {
        proto::ModelProto header;
        header.set_ir_version(model.ir_version);
        header.set_producer_name("teq");
        for (const auto& [domain, version] : model.opsets) {
            auto& opset = *header.add_opset_import();
            opset.set_domain(domain);
            opset.set_version(version);
        }
        for (const auto& [key, value] : model.metadata) {
            auto& entry = *header.add_metadata_props();
            entry.set_key(key);
            entry.set_value(value);
        }
        proto::GraphProto graph;
        fill_graph(model.graph, graph, false);
        add(graph.SerializeAsString());
        for (const Array& array : model.graph.initializers) add_initializer(array, data_file);

        // The graph goes before the opsets, so that a file cut between fields is seen to be short.
        const std::string head = field_head(proto::ModelProto::kGraphFieldNumber, size_);
        pieces_.insert(pieces_.begin(), owned_.emplace_back(head));
        size_ += head.size();
        add(header.SerializeAsString());
    }

    [[nodiscard]] bool fits() const { return size_ <= max_message_bytes; }
    [[nodiscard]] std::span<const std::string_view> data() const { return data_; }
    [[nodiscard]] std::span<const std::string_view> pieces() const {
        if (!fits()) throw LimitError{"the model is larger than 2 GB, which is protobuf's limit"};
        return pieces_;
    }

private:
    void add(std::string piece) { view(owned_.emplace_back(std::move(piece))); }
    void view(std::string_view piece) { size_ += pieces_.emplace_back(piece).size(); }

    void add_initializer(const Array& array, const std::string& data_file) {
        proto::TensorProto tensor;
        fill_header(array, tensor);
        std::string_view bytes = *array.bytes;
        std::string bytes_head = field_head(proto::TensorProto::kRawDataFieldNumber, bytes.size());
        if (array.element == ElementType::string) {
            bytes_head.clear();
        } else if (!data_file.empty() && bytes.size() >= least_external_bytes) {
            tensor.set_data_location(proto::TensorProto::EXTERNAL);
            for (const auto& [key, value] : {std::pair{"location", data_file},
                                             {"offset", std::to_string(data_size_)},
                                             {"length", std::to_string(bytes.size())}}) {
                auto& entry = *tensor.add_external_data();
                entry.set_key(key);
                entry.set_value(value);
            }
            data_size_ += data_.emplace_back(std::exchange(bytes, {})).size();
            bytes_head.clear();
        }
        const std::string head = tensor.SerializeAsString() + bytes_head;
        add(field_head(proto::GraphProto::kInitializerFieldNumber, head.size() + bytes.size()) +
            head);
        view(bytes);
    }

    std::deque<std::string> owned_;
    std::vector<std::string_view> pieces_;
    std::vector<std::string_view> data_;
    std::size_t size_ = 0;
    std::size_t data_size_ = 0;
};

/// The files of some models, to be written together.
class ModelFiles {
public:
    ModelFiles& add(const std::filesystem::path& path, const Model& model) {
        if (!encodings_.emplace_back(model).fits()) {
            const Encoding& parted =
                encodings_.emplace_back(model, path.filename().string() + ".data");
            files_.push_back({path.string() + ".data", parted.data()});
        }
        files_.push_back({path, encodings_.back().pieces()});
        return *this;
    }

    void write() const { io::write_files(files_); }

private:
    std::deque<Encoding> encodings_;
    std::vector<io::FileContent> files_;
};

}  // namespace

void write_model(const std::filesystem::path& path, const Model& model) {
    ModelFiles{}.add(path, model).write();
}

void write_passes(const std::filesystem::path& forward, const std::filesystem::path& backward,
                  const Passes& passes) {
    ModelFiles{}.add(forward, passes.forward).add(backward, passes.backward).write();
}

std::string to_bytes(const Model& model) {
    const Encoding encoding{model};
    std::string bytes;
    for (const std::string_view piece : encoding.pieces()) bytes += piece;
    return bytes;
}

}  // namespace teq::onnx
