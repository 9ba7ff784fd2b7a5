#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <teq/evaluate.hpp>

// ONNX models: reading and writing them, to and from expressions, and their gradients.
TEQ_BEGIN_EXPORTED_NAMESPACE
namespace onnx {

/// ONNX's element types, by its own numbers. Strings and those not named here are carried along,
/// but not computed with.
enum class ElementType : std::int32_t {
    undefined = 0,
    f32 = 1,
    u8 = 2,
    i8 = 3,
    u16 = 4,
    i16 = 5,
    i32 = 6,
    i64 = 7,
    string = 8,
    boolean = 9,
    f16 = 10,
    f64 = 11,
    u32 = 12,
    u64 = 13,
    bf16 = 16,
};

/// A tensor as a model stores it. Copies share the little-endian bytes. Those of strings are a
/// TensorProto in the wire format that holds nothing else.
struct Array {
    std::string name;
    ElementType element = ElementType::undefined;
    Extents extents{};
    std::shared_ptr<const std::string> bytes{};
};

Array to_array(std::string name, const Tensor& tensor);
/// Integers become i64, and floats of 16 bits f32. Throws UnsupportedError for other types.
Tensor to_tensor(const Array& array);

/// The declaration of a value. A size of -1 is open and has no name.
struct ValueInfo {
    std::string name;
    ElementType element = ElementType::undefined;
    std::optional<Shape> shape{};
    /// For what is not a tensor, its TypeProto in the wire format.
    std::string other_type{};
};

/// The declared shape, in which an open size without a name has the name `VALUE_dim_AXIS`.
Shape named_shape(const ValueInfo& info);

struct NodeGraph;
using NodeAttribute =
    std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>, std::vector<float>,
                 std::vector<std::string>, Array, std::shared_ptr<const NodeGraph>>;
using NodeAttributes = std::map<std::string, NodeAttribute, std::less<>>;

/// One use of an op. An optional input or output that is left out has the empty name.
struct Node {
    std::string op;
    std::vector<std::string> inputs{};
    std::vector<std::string> outputs{};
    NodeAttributes attributes{};
    std::string name{};
    std::string domain{};
};

struct NodeGraph {
    std::vector<Node> nodes{};
    std::vector<ValueInfo> inputs{};
    std::vector<ValueInfo> outputs{};
    std::vector<Array> initializers{};
    /// Declarations of intermediates.
    std::vector<ValueInfo> values{};
    std::string name = "graph";
};

struct Model {
    NodeGraph graph;
    /// The version of each domain's ops; ONNX's own domain has the empty name.
    std::map<std::string, std::int64_t> opsets{{"", 17}};
    std::int64_t ir_version = 8;
    std::vector<std::pair<std::string, std::string>> metadata{};
    /// The files from which `read_model` took external data.
    std::vector<std::filesystem::path> data_files{};
};

/// Whether this build can read and write model files.
bool has_file_support();
/// Reads a model and its external data, which must lie inside the model's folder. Its local
/// functions are inlined, and its nodes put in order.
Model read_model(const std::filesystem::path& path);
/// Reads a file of one TensorProto.
Array read_array(const std::filesystem::path& path);
/// Writes whole or not at all. The weights of a model above 2 GB go to PATH.data.
void write_model(const std::filesystem::path& path, const Model& model);
/// The bytes of a model's file; throws LimitError above 2 GB.
std::string to_bytes(const Model& model);

/// A model as expressions.
struct Computation {
    struct Output {
        std::string name;
        Expr value;
    };

    std::vector<Output> outputs;
    /// Symbols, in the model's order.
    std::vector<Expr> inputs{};
    /// The values of all other symbols, such as parameters.
    Bindings weights{};
};

struct ImportOptions {
    /// Values for the model's named sizes. The others stay symbolic.
    Sizes sizes{};
    /// Values of inputs, if known. They fix named sizes, and may steer shapes.
    const Bindings* values = nullptr;
};

/// Throws UnsupportedError, naming the node and the cause, if an output cannot be expressed.
Computation import_model(const Model& model, const ImportOptions& options = {});
/// A model of any expressions. Symbols without a weight are inputs, whether listed or not.
Model export_model(const Computation& computation);
/// The ops that can be imported, sorted.
std::vector<std::string> supported_ops();

struct GradientOptions {
    /// Parameters, inputs or intermediates. By default, each float initializer that an output
    /// depends on differentiably.
    std::vector<std::string> names{};
    /// Seeds the model's one output with ones, in place of an input `grad_in@OUTPUT` for each.
    bool training = false;
    bool simplify = true;
    ImportOptions import{};
};

/// The model, with an input `grad_in@OUTPUT` for each output and `grad_out@NAME` for each name.
Model gradient_model(const Model& model, const GradientOptions& options = {});
/// The same as expressions, for our own evaluators.
Computation import_gradient(const Model& model, const GradientOptions& options = {});

/// What `backward` needs of `forward` passes between them as `retained_VALUE`.
struct Passes {
    Model forward;
    Model backward;
};
Passes split_gradient_model(const Model& model, const GradientOptions& options = {});
/// Writes both models, or neither.
void write_passes(const std::filesystem::path& forward, const std::filesystem::path& backward,
                  const Passes& passes);

}  // namespace onnx
TEQ_END_EXPORTED_NAMESPACE
