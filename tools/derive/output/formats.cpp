#include "tools/derive/output/formats.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <teq/c_source.hpp>
#include <teq/io.hpp>
#include <teq/onnx.hpp>
#include <teq/pointwise.hpp>

#include "tools/derive/output/json.hpp"
#include "tools/derive/output/matrix_market.hpp"
#include "tools/derive/system/graphviz.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

using teq::Goal;

std::string as_text(Job& job) {
    if (job.request().values.empty())
        return teq::to_text(job.labelled(job.simplified(Goal::length)), job.print_options()) + '\n';
    std::string text;
    for (std::size_t k = 0;
         const teq::Formula& result : job.labelled(job.derivatives(Goal::work))) {
        if (!result.label.empty()) text += teq::quote_name(result.label) + " = ";
        text += teq::to_string(job.values()[k++]) + '\n';
    }
    return text;
}

std::string as_latex(Job& job) {
    return teq::to_latex(job.labelled(job.simplified(Goal::length)), job.print_options()) + '\n';
}

std::string as_numpy(Job& job) {
    return teq::to_numpy(job.labelled(job.simplified(Goal::work)), job.print_options(Goal::work));
}

std::string as_c(Job& job) {
    job.require_all_sizes("C code");
    teq::CSourceOptions options{job.inputs().sizes, job.request().function_name,
                                !job.request().raw};
    for (const teq::Formula& result : job.labelled(job.derivatives(Goal::work)))
        options.output_names.push_back(result.label);
    const std::vector<teq::Expr>& results = job.derivatives(Goal::work);
    return job.stopwatch().time(Phase::compile, [&] {
        return teq::to_c(job.sized(job.program().symbols, Goal::work), results, options);
    });
}

/// The root is drawn beside its derivatives, since the paths to the targets run through it.
std::string as_dot(Job& job) {
    std::vector<teq::Formula> formulas = job.labelled(
        job.is_model() ? job.simplified(Goal::work) : job.shortened(job.derivatives(Goal::length)));
    if (!job.request().with_value && !job.is_model()) {
        if (formulas.front().label.empty()) formulas.front().label = "derivative";
        formulas.insert(formulas.begin(),
                        {job.sized({job.program().root}, Goal::length).front(), "f"});
    }
    return teq::to_dot(formulas, job.print_options());
}

std::string as_onnx(Job& job) {
    teq::onnx::Computation whole{{}, job.sized(job.program().symbols, Goal::work)};
    for (std::size_t k = 0; const teq::Expr& result : job.simplified(Goal::work)) {
        whole.outputs.push_back(
            {(job.target_of(k).defined() ? "grad_out@" : "") + job.names()[k],
             result.dtype() == teq::DType::untyped ? cast(result, job.request().dtype) : result});
        ++k;
    }
    return teq::onnx::to_bytes(teq::onnx::export_model(whole));
}

void save_npz(Job& job) {
    teq::NamedTensors arrays;
    for (std::size_t k = 0; k < job.names().size(); ++k)
        arrays.emplace_back(job.names()[k], job.values()[k]);
    teq::write_npz(job.request().output, arrays);
}

void save_npy(Job& job) {
    if (job.names().size() != 1)
        throw teq::ValueError{fmt::format("a .npy file holds one array, but there are {} results",
                                          job.names().size()),
                              "name one target, or write a .npz file"};
    teq::write_npy(job.request().output, job.values().front());
}

/// The first row of a name is the one that --format picks where no extension says more.
constexpr auto formats = std::to_array<Format>({
    {"text", ".txt", true, as_text},
    {"text", ".teq", true, as_text},
    {"latex", ".tex", false, as_latex},
    {"dot", ".dot", false, as_dot},
    {"dot", ".gv", false, as_dot},
    {"dot", ".svg", false, [](Job& job) { return draw(as_dot(job), "svg"); }},
    {"dot", ".png", false, [](Job& job) { return draw(as_dot(job), "png"); }},
    {"dot", ".pdf", false, [](Job& job) { return draw(as_dot(job), "pdf"); }},
    {"json", ".json", true, as_json},
    {"numpy", ".py", false, as_numpy},
    {"c", ".c", false, as_c},
    {"onnx", ".onnx", false, as_onnx},
    {"sparse", ".mtx", true, as_matrix_market},
    {"", ".npz", true, nullptr, save_npz},
    {"", ".npy", true, nullptr, save_npy},
});

}  // namespace

std::vector<std::string> format_names() {
    std::vector<std::string> names;
    for (const Format& format : formats)
        if (!format.name.empty() && std::ranges::count(names, format.name) == 0)
            names.emplace_back(format.name);
    return names;
}

const Format& choose_format(const Request& request) {
    const std::string extension = extension_of(request.output);
    const auto* implied = std::ranges::find(formats, extension, &Format::extension);
    if (request.format.empty()) {
        if (extension.empty()) return formats.front();
        if (implied != formats.end()) return *implied;
        std::string known;
        for (const Format& format : formats) known += fmt::format(" {}", format.extension);
        throw teq::ValueError{"no format has the extension " + extension,
                              "give --format, or use one of" + known};
    }

    const Format& named = *std::ranges::find(formats, request.format, &Format::name);
    if (implied == formats.end() || implied->name == "text") return named;
    if (implied->name == named.name) return *implied;
    throw teq::ValueError{
        fmt::format("--format {} does not fit the extension of {}", named.name, request.output),
        fmt::format("leave --format out, or end the name in {}", named.extension)};
}

void write_results(const Format& format, Job& job) {
    if (format.render == nullptr) {
        format.save(job);
        return;
    }
    const std::string content = format.render(job);
    if (job.request().output.empty())
        print_result(content);
    else
        teq::write_file(job.request().output, content);
}

}  // namespace command
