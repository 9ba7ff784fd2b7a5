// Saves and restores a session's state. A checkpoint is a .npz file with an array for each
// variable, under its name, and two integers: `teq/format`, and `teq/generator` for the random
// draws.

#include <map>
#include <set>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/training/store.hpp"

namespace teq::training {
namespace {

constexpr std::int64_t format_version = 1;
constexpr const char* format_entry = "teq/format";
constexpr const char* generator_entry = "teq/generator";

void require_distinct_names(std::span<const Expr> variables) {
    std::set<std::string_view> names{format_entry, generator_entry};
    for (const Expr& variable : variables)
        if (!names.insert(name_of(variable)).second)
            throw ValueError{
                fmt::format("a checkpoint cannot hold two entries named {}", name_of(variable)),
                "give each variable, and each optimizer of one variable, a name of its own"};
}

/// The arrays of a file that have not been asked for yet.
class Entries {
public:
    explicit Entries(const std::string& path) : file_{path} {
        for (auto& [name, tensor] : read_npz(path))
            if (!left_.emplace(name, std::move(tensor)).second)
                throw FileError{fmt::format("{} has two arrays named {}", file_, name)};
        if (!left_.contains(format_entry))
            throw FileError{
                fmt::format("{} is not a checkpoint: it has no {}", file_, format_entry)};
        if (const std::int64_t version = take_integer(format_entry); version != format_version)
            throw FileError{fmt::format("{} has checkpoint format {}, but this library reads {}",
                                        file_, version, format_version)};
    }

    Tensor take(const std::string& name, const Type& expected) {
        auto entry = left_.extract(name);
        if (!entry) throw FileError{fmt::format("{} has no value for {}", file_, name)};
        Tensor& value = entry.mapped();
        const Type found{value.dtype(), {value.extents().begin(), value.extents().end()}};
        if (found != expected)
            throw FileError{fmt::format("{} is {}, but its value in {} is {}", name,
                                        to_string(expected), file_, to_string(found))};
        return std::move(value);
    }

    std::int64_t take_integer(const std::string& name) {
        return take(name, {DType::i64}).data<std::int64_t>().front();
    }

    void require_none_left() const {
        if (left_.empty()) return;
        throw FileError{
            fmt::format("{} holds {}, but there is no such variable", file_, left_.begin()->first),
            "pass Extras::ignore to restore a part of a checkpoint"};
    }

private:
    std::string file_;
    std::map<std::string, Tensor> left_;
};

}  // namespace

void Store::save(const std::string& path, std::span<const Expr> variables) {
    require_distinct_names(variables);
    NamedTensors entries{{format_entry, to_tensor(format_version)},
                         {generator_entry, to_tensor(random_runs)}};
    for (const Expr& variable : variables)
        entries.emplace_back(name_of(variable), slot(variable).value);
    write_npz(path, entries);
}

void Store::restore(const std::string& path, std::span<const Expr> variables, Extras extras) {
    require_distinct_names(variables);
    Entries entries{path};
    const std::int64_t saved_runs = entries.take_integer(generator_entry);
    std::vector<std::pair<Slot*, Tensor>> values;
    for (const Expr& variable : variables)
        values.emplace_back(&slot(variable), entries.take(name_of(variable), variable.type()));
    if (extras == Extras::refuse) entries.require_none_left();

    for (auto& [place, value] : values) place->value = std::move(value);
    random_runs = saved_runs;
}

}  // namespace teq::training
