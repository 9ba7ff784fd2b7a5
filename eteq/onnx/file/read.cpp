// Reads a model's protobuf messages into our own plain structs. Calls of the model's local
// functions are inlined on the way, and the values within get a prefix such as `Gelu#3/` that keeps
// them distinct.

#include <algorithm>
#include <cerrno>
#include <fstream>

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <teq/error.hpp>

#include "eteq/onnx/file/storage.hpp"
#include "eteq/onnx/file/structure.hpp"

namespace teq::onnx {
namespace {

namespace fs = std::filesystem;
namespace proto = ::onnx;

constexpr int max_call_depth = 64;
/// About what a node takes in memory, without its names and attributes.
constexpr std::size_t node_bytes = 512;

// Fields that the message classes of ONNX 1.12 do not know, and those of later versions do.
constexpr int node_overload_field = 8;
constexpr int function_default_field = 11;
constexpr int function_overload_field = 13;

std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number) {
    std::vector<std::string> values;
    for (int k = 0; k < fields.field_count(); ++k)
        if (const auto& field = fields.field(k);
            field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
            values.emplace_back(field.length_delimited());
    return values;
}

template <class Message>
std::string function_key(const Message& message, const std::string& name, int overload_field) {
    auto overload = newer_field(message.unknown_fields(), overload_field);
    if constexpr (requires { message.overload(); }) overload.emplace_back(message.overload());
    return fmt::format("{}:{}:{}", message.domain(), name, overload.empty() ? "" : overload.back());
}

/// The default values of a function's attributes, in the wire format.
std::vector<std::string> default_attributes(const auto& function) {
    auto values = newer_field(function.unknown_fields(), function_default_field);
    if constexpr (requires { function.attribute_proto(); })
        for (const auto& known : function.attribute_proto())
            values.push_back(known.SerializeAsString());
    return values;
}

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

void parse_file(const fs::path& path, google::protobuf::MessageLite& message) {
    std::ifstream file{path, std::ios::binary};
    if (!file || fs::is_directory(path))
        throw FileError{fmt::format("cannot read {}: {}", path.string(),
                                    std::generic_category().message(file ? EISDIR : errno))};
    if (!message.ParseFromIstream(&file))
        throw FileError{
            fmt::format("cannot read {}: it is truncated, damaged or not ONNX", path.string())};
}

ValueInfo read_declaration(const proto::ValueInfoProto& value, std::string name) {
    if (!value.type().has_tensor_type())
        return {.name = std::move(name), .other_type = value.type().SerializeAsString()};
    const auto& type = value.type().tensor_type();
    ValueInfo info{std::move(name), static_cast<ElementType>(type.elem_type())};
    if (type.has_shape()) info.shape.emplace();
    for (const auto& size : type.shape().dim())
        if (!size.dim_param().empty())
            info.shape->emplace_back(size.dim_param());
        else
            info.shape->emplace_back(
                size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : -1);
    return info;
}

/// The call of a local function whose body is being read; empty for the main graph.
struct CallSite {
    std::string prefix{};
    std::map<std::string, std::string> arguments{};
    NodeAttributes attributes{};
    int depth = 0;

    [[nodiscard]] std::string rename(const std::string& name) const {
        const auto argument = arguments.find(name);
        if (argument != arguments.end()) return argument->second;
        return name.empty() ? name : prefix + name;
    }
};

class ModelReader {
public:
    ModelReader(const proto::ModelProto& model, const fs::path& path) : storage_{path} {
        for (const auto& function : model.functions())
            functions_[function_key(function, function.name(), function_overload_field)] =
                &function;
    }

    [[nodiscard]] const Storage& storage() const { return storage_; }

    NodeGraph read_graph(proto::GraphProto& source, const CallSite& site) {
        if (source.sparse_initializer_size() > 0)
            throw UnsupportedError{"sparse initializers are not supported"};
        NodeGraph graph;
        if (!source.name().empty()) graph.name = source.name();
        const auto declare = [&](const auto& values, std::vector<ValueInfo>& into) {
            for (const auto& value : values)
                into.push_back(read_declaration(value, site.rename(value.name())));
        };
        declare(source.input(), graph.inputs);
        declare(source.output(), graph.outputs);
        declare(source.value_info(), graph.values);
        for (auto& tensor : *source.mutable_initializer())
            graph.initializers.emplace_back(storage_.take_array(tensor)).name =
                site.rename(tensor.name());
        for (auto& node : *source.mutable_node()) read_node(node, site, graph.nodes);
        sort_nodes(graph);
        return graph;
    }

private:
    NodeAttribute read_attribute(proto::AttributeProto& source, const CallSite& site) {
        using Kind = proto::AttributeProto;
        const auto listed = [](const auto& items) {
            return std::vector(items.begin(), items.end());
        };
        switch (source.type()) {
            case Kind::INT: return source.i();
            case Kind::FLOAT: return source.f();
            case Kind::STRING: return source.s();
            case Kind::INTS: return listed(source.ints());
            case Kind::FLOATS: return listed(source.floats());
            case Kind::STRINGS: return listed(source.strings());
            case Kind::TENSOR: return storage_.take_array(*source.mutable_t());
            case Kind::GRAPH:
                return std::make_shared<const NodeGraph>(read_graph(*source.mutable_g(), site));
            default:
                throw UnsupportedError{
                    fmt::format("the kind of the attribute '{}' is not supported", source.name())};
        }
    }

    void read_node(proto::NodeProto& source, const CallSite& site, std::vector<Node>& nodes) {
        Node node{.op = source.op_type(),
                  .name = source.name().empty() ? "" : site.prefix + source.name(),
                  .domain = plain_domain(source.domain())};
        for (const std::string& name : source.input()) node.inputs.push_back(site.rename(name));
        for (const std::string& name : source.output()) node.outputs.push_back(site.rename(name));
        try {
            for (auto& attribute : *source.mutable_attribute())
                if (attribute.ref_attr_name().empty())
                    node.attributes.emplace(attribute.name(), read_attribute(attribute, site));
                else if (site.attributes.contains(attribute.ref_attr_name()))
                    node.attributes.emplace(attribute.name(),
                                            site.attributes.at(attribute.ref_attr_name()));
        } catch (const UnsupportedError& error) {
            throw UnsupportedError{fmt::format("{}: {}", describe(node), error.what())};
        } catch (const FileError& error) {
            throw FileError{fmt::format("{}: {}", describe(node), error.what())};
        }
        if (site.depth > 0) storage_.grow_by(node_bytes * node_count(node));
        const auto function = functions_.find(function_key(source, node.op, node_overload_field));
        if (function == functions_.end())
            nodes.push_back(std::move(node));
        else
            inline_call(node, *function->second, site.depth + 1, nodes);
    }

    void inline_call(const Node& call, proto::FunctionProto function, int depth,
                     std::vector<Node>& nodes) {
        if (depth > max_call_depth)
            throw LimitError{fmt::format("{}: functions form a cycle, or nest deeper than {}",
                                         describe(call), max_call_depth)};
        storage_.grow_by(function.ByteSizeLong());
        inlined_ += function.node_size() + 1;
        CallSite site{fmt::format("{}#{}/", call.op, inlined_), {}, call.attributes, depth};
        for (const std::string& bytes : default_attributes(function))
            if (proto::AttributeProto fallback; fallback.ParseFromString(bytes))
                site.attributes.emplace(fallback.name(), read_attribute(fallback, site));
        for (std::size_t k = 0; const std::string& name : function.input())
            site.arguments[name] = k++ < call.inputs.size() ? call.inputs[k - 1] : "";
        std::vector<Node> copies;
        for (int k = 0; k < function.output_size() && k < std::ssize(call.outputs); ++k)
            if (const std::string& result = call.outputs[k];
                !result.empty() && !site.arguments.emplace(function.output(k), result).second)
                copies.push_back({"Identity", {site.rename(function.output(k))}, {result}});
        for (auto& node : *function.mutable_node()) read_node(node, site, nodes);
        nodes.insert(nodes.end(), copies.begin(), copies.end());
    }

    Storage storage_;
    std::map<std::string, const proto::FunctionProto*> functions_;
    std::size_t inlined_ = 0;
};

}  // namespace

bool has_file_support() { return true; }

Model read_model(const fs::path& path) {
    proto::ModelProto source;
    parse_file(path, source);
    if (!source.has_graph() || source.opset_import().empty())
        throw FileError{
            fmt::format("cannot read {}: it is truncated or not ONNX, since it has no {}",
                        path.string(), source.has_graph() ? "opset" : "graph")};

    Model model{{}, {}, source.ir_version()};
    const auto add_opsets = [&](const auto& message) {
        for (const auto& opset : message.opset_import())
            model.opsets.emplace(plain_domain(opset.domain()), opset.version());
    };
    add_opsets(source);
    std::ranges::for_each(source.functions(), add_opsets);
    for (const auto& entry : source.metadata_props())
        model.metadata.emplace_back(entry.key(), entry.value());
    ModelReader reader{source, path};
    model.graph = reader.read_graph(*source.mutable_graph(), {});
    model.data_files.assign(reader.storage().opened().begin(), reader.storage().opened().end());
    return model;
}

Array read_array(const fs::path& path) {
    proto::TensorProto tensor;
    parse_file(path, tensor);
    return Storage{path}.take_array(tensor);
}

}  // namespace teq::onnx
