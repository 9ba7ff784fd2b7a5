#include <filesystem>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"

namespace teq {
namespace {

/// Whether the extension is that of a table. The only other choice is `binary`.
bool names_a_table(const std::string& path, std::string_view binary, std::string_view content) {
    const auto extension = boost::to_lower_copy(std::filesystem::path{path}.extension().string());
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt") return true;
    if (extension == binary) return false;
    throw FileError{fmt::format("cannot read {} from {}", content, path),
                    fmt::format("use a {}, .csv, .tsv or .txt file", binary)};
}

/// A single row or column serves as a vector, and a single cell as a scalar.
Tensor with_rank(Tensor table, int rank) {
    if (rank == 0 && table.size() == 1) return table.reshaped({});
    if (rank <= 1 && (table.extents()[0] == 1 || table.extents()[1] == 1))
        return table.reshaped({static_cast<std::int64_t>(table.size())});
    return table;
}

}  // namespace

Tensor read_tensor(const std::string& path, int rank, DType dtype) {
    return names_a_table(path, ".npy", "one array") ? with_rank(read_csv(path, dtype), rank)
                                                    : read_npy(path);
}

Bindings read_bindings(const std::string& path, const std::vector<Expr>& symbols) {
    std::map<std::string, Expr> by_name;
    std::vector<io::NamedType> wanted;
    for (const Expr& symbol : symbols) {
        if (symbol.op() != Op::symbol)
            throw ValueError{"only symbols have names by which to find their values in " + path};
        const std::string& name = symbol.attribute<Symbol>().name;
        by_name.emplace(name, symbol);
        wanted.emplace_back(name, symbol.dtype());
    }
    const bool is_table = names_a_table(path, ".npz", "values by name");
    const auto is_wanted = [&](const std::string& name) { return by_name.contains(name); };
    Bindings bindings;
    for (auto& [name, value] :
         is_table ? io::read_columns(path, wanted) : io::read_arrays(path, is_wanted)) {
        const Expr& symbol = by_name.at(name);
        bindings.set(symbol,
                     is_table ? with_rank(std::move(value), symbol.rank()) : std::move(value));
    }
    return bindings;
}

}  // namespace teq
