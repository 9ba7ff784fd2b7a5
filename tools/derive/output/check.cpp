#include "tools/derive/output/check.hpp"

#include <random>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/check.hpp>

#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

teq::Tensor sample_value(const teq::Symbol& symbol, const teq::Sizes& sizes, std::mt19937& random) {
    teq::Extents extents;
    for (const teq::Dim& size : symbol.type.shape) extents.push_back(size.bind(sizes).value());
    teq::Tensor value{teq::DType::f64, extents, symbol.name};
    if (symbol.type.dtype == teq::DType::i64) return value.cast(teq::DType::i64);
    const std::span<double> entries = value.data<double>();
    const bool boolean = symbol.type.dtype == teq::DType::boolean;
    for (double& entry : entries)
        entry = static_cast<double>(boolean ? random() % 2 : 200 + random() % 700) /
                (boolean ? 1 : 1000);
    if (boolean || extents.size() != 2 || extents[0] != extents[1]) return value;
    const auto n = static_cast<std::size_t>(extents[0]);
    for (std::size_t i = 0; i < n; ++i) {
        entries[i * n + i] += static_cast<double>(n);
        for (std::size_t j = 0; symbol.symmetric && j < i; ++j)
            entries[i * n + j] = entries[j * n + i];
    }
    return value;
}

/// Ordinary values for all variables, the same on every run: positive, and square matrices are
/// positive definite.
Inputs sample_inputs(const teq::Program& program, teq::Sizes known) {
    Inputs inputs{{}, std::move(known)};
    for (std::int64_t k = 0; const std::string& name : program.sizes)
        inputs.sizes.try_emplace(name, 5 - k++ % 3);
    std::mt19937 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a check must be repeatable.
    for (const teq::Expr& symbol : program.symbols)
        inputs.values.set(name_of(symbol),
                          sample_value(symbol.attribute<teq::Symbol>(), inputs.sizes, random));
    return inputs;
}

/// What the user was given for result k: its numbers if they are precise enough, else its formula.
teq::Expr claim(Job& job, std::size_t k) {
    if (!job.has_values()) return job.simplified(teq::Goal::length)[k];
    const teq::Tensor& value = job.values()[k];
    if (value.dtype() != teq::DType::f64) return job.simplified(teq::Goal::work)[k];
    return teq::literal(value.values(), {value.extents().begin(), value.extents().end()},
                        teq::DType::f64);
}

}  // namespace

bool report_check(Job& job) {
    const teq::Expr& root = job.program().root;
    const bool sampled = job.request().values.empty();
    const Inputs samples = sampled ? sample_inputs(job.program(), job.inputs().sizes) : Inputs{};
    const Inputs& inputs = sampled ? samples : job.inputs();
    require_values({&root, 1}, inputs);

    bool passed = true;
    for (std::size_t k = 0; k < job.names().size(); ++k) {
        const teq::Expr target = job.target_of(k);
        const int order = target.defined() ? job.request().order : 0;
        const teq::DerivativeCheck check = teq::check_derivative(
            root, order == 0 ? root : target, claim(job, k), inputs.values, {order, inputs.sizes});
        print_remark(fmt::format("{}{}: {}", job.names()[k], sampled ? " at sample values" : "",
                                 to_string(check)));
        passed = passed && check.passed;
    }
    return passed;
}

}  // namespace command
