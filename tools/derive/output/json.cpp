#include "tools/derive/output/json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

namespace command {
namespace {

using Json = nlohmann::ordered_json;

/// Up to this many results, each repeats the named parts that it needs.
constexpr std::size_t most_standalone = 100;
/// About what a number takes as a copy, in the document and as text.
constexpr std::size_t bytes_per_entry = 64;

Json entry_json(bool entry) { return entry; }
Json entry_json(std::int64_t entry) { return entry; }
Json entry_json(double entry) {
    if (std::isnan(entry)) return "nan";
    if (std::isinf(entry)) return entry > 0 ? "inf" : "-inf";
    return entry;
}

template <class T>
Json nested_json(std::span<const T> entries, std::span<const std::int64_t> extents) {
    if (extents.empty()) return entry_json(entries.front());
    Json list = Json::array();
    const auto count = static_cast<std::size_t>(extents.front());
    for (std::size_t k = 0; k < count; ++k)
        list.push_back(
            nested_json(entries.subspan(k * (entries.size() / count), entries.size() / count),
                        extents.subspan(1)));
    return list;
}

Json tensor_json(const teq::Tensor& tensor) {
    switch (tensor.dtype()) {
        case teq::DType::boolean: return nested_json(tensor.data<bool>(), tensor.extents());
        case teq::DType::i64: return nested_json(tensor.data<std::int64_t>(), tensor.extents());
        default: return nested_json<double>(tensor.values(), tensor.extents());
    }
}

Json shape_json(const teq::Shape& shape, const teq::Sizes& sizes) {
    Json list = Json::array();
    for (const teq::Dim& size : shape) {
        const auto literal = size.bind(sizes).literal();
        list.push_back(literal ? Json(*literal) : Json(size.to_string()));
    }
    return list;
}

teq::Listing listing_of(const std::vector<teq::Expr>& results, const teq::PrintOptions& options) {
    std::vector<teq::Formula> formulas;
    for (const teq::Expr& result : results) formulas.push_back({result});
    if (formulas.size() > most_standalone) return teq::to_listing(formulas, options);
    teq::Listing listing;
    for (const teq::Formula& formula : formulas)
        listing.formulas.push_back(teq::to_text({&formula, 1}, options));
    return listing;
}

}  // namespace

std::string as_json(Job& job) {
    const bool evaluated = !job.request().values.empty();
    const std::span<const teq::Tensor> values =
        evaluated ? job.values() : std::span<const teq::Tensor>{};
    const std::vector<teq::Expr>& results = job.simplified(teq::Goal::length);
    const teq::Listing listing = listing_of(results, job.print_options());

    Json document;
    for (const auto& [name, text] : listing.definitions)
        document["definitions"].push_back(name + " = " + text);
    for (std::size_t k = 0; k < results.size(); ++k) {
        Json result{{"target", job.names()[k]},
                    {"shape", shape_json(results[k].shape(), job.inputs().sizes)},
                    {"expression", listing.formulas[k]}};
        if (evaluated) {
            teq::checked_size(values[k].extents(), bytes_per_entry, "the JSON of a result");
            result["value"] = tensor_json(values[k]);
        }
        document["results"].push_back(std::move(result));
    }
    return document.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace command
