#include "tests/support/exported.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <dlfcn.h>
#include <fmt/format.h>

#include <teq/graph.hpp>
#include <teq/transform.hpp>

#include "tests/support/near.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {
namespace {

void run_compiler(const std::string& command) {
    INFO(command);
    // NOLINTNEXTLINE(cert-env33-c, concurrency-mt-unsafe)
    REQUIRE(std::system(command.c_str()) == 0);
}

}  // namespace

void Exported::add(std::string label, const std::vector<Expr>& roots, const Bindings& values,
                   Check check, CSourceOptions options) {
    INFO(label);
    const std::vector<Expr> symbols = free_symbols(roots);
    options.sizes = infer_sizes(symbols, values, options.sizes);
    options.name = fmt::format("function{}", entries_.size());
    Entry entry{std::move(label), options.name, to_c(symbols, roots, options), {}, {},
                std::move(check)};

    const auto stored = [&](const Expr& x) {
        return x.dtype() == DType::untyped ? untyped_dtype(symbols) : x.dtype();
    };
    for (const Expr& symbol : symbols)
        entry.inputs.push_back(values.find(symbol)->cast(stored(symbol)));
    for (const Expr& root : bind_sizes(roots, options.sizes)) {
        // An element that the code leaves out must not pass for a zero.
        Tensor& output = entry.outputs.emplace_back(stored(root), extents(root.shape()));
        std::ranges::fill(output.bytes(), std::byte{0x55});
    }
    std::string arguments;
    for (std::size_t k = 0; k < symbols.size() + roots.size(); ++k)
        arguments += fmt::format("{}arrays[{}]", k == 0 ? "" : ", ", k);
    entry.code +=
        fmt::format("#ifndef __cplusplus\nvoid call_{0}(void** arrays) {{ {0}({1}); }}\n#endif\n",
                    options.name, arguments);
    entries_.push_back(std::move(entry));
}

void Exported::compare(std::string label, const std::vector<Expr>& roots, const Bindings& values,
                       const CSourceOptions& options) {
    const auto check = [expected = evaluate(roots, values, options.sizes)](const auto& results) {
        for (std::size_t k = 0; k < results.size(); ++k)
            CHECK(results[k] == near_or_noise(expected[k]));
    };
    add(std::move(label), roots, values, check, options);
}

void Exported::run(const std::string& flags) const {
    const auto compile = [&](const std::string& source, const std::string& built) {
        constexpr std::string_view strict = "-Wall -Wextra -pedantic -Werror";
        run_compiler(fmt::format("cc -std=c99 {} {} -shared -fPIC '{}' -o '{}' -lm", strict, flags,
                                 source, built));
        run_compiler(fmt::format("c++ -x c++ {} -fsyntax-only '{}'", strict, source));
    };
    run_with(compile, true);
}

void Exported::run_unchecked() const {
    const auto compile = [](const std::string& source, const std::string& built) {
        run_compiler(fmt::format("${{TEQ_CC:-cc}} -shared -fPIC '{}' -o '{}' -lm", source, built));
    };
    run_with(compile, false);
}

void Exported::run_with(const Compile& compile, bool shows_code) const {
    std::string code;
    for (const Entry& entry : entries_) code += entry.code;
    const ScratchFolder folder;
    const std::string source = folder.file("all.c", code);
    const std::string built = folder.path() / "all.so";
    compile(source, built);

    const std::unique_ptr<void, int (*)(void*)> library{dlopen(built.c_str(), RTLD_NOW), dlclose};
    REQUIRE(library);
    for (Entry entry : entries_) {
        INFO(entry.label, "\n", shows_code ? entry.code : "");
        std::vector<void*> arrays;
        for (auto* side : {&entry.inputs, &entry.outputs})
            for (Tensor& tensor : *side) arrays.push_back(tensor.bytes().data());
        void* function = dlsym(library.get(), ("call_" + entry.name).c_str());
        errno = 0;
        reinterpret_cast<void (*)(void**)>(function)(arrays.data());
        entry.check(entry.outputs);
    }
}

}  // namespace teq::test
