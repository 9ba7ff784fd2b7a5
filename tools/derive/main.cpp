#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <new>

#include <dlfcn.h>

#include "tools/derive/input/inputs.hpp"
#include "tools/derive/input/model.hpp"
#include "tools/derive/job/job.hpp"
#include "tools/derive/output/check.hpp"
#include "tools/derive/output/formats.hpp"
#include "tools/derive/output/non_finite.hpp"
#include "tools/derive/system/streams.hpp"

namespace command {
namespace {

constexpr int check_failed = 1;
constexpr int bad_input = 2;

[[noreturn]] void serve(const Request& request) {
    protect_inputs(request);
    const Format& format = choose_format(request);
    if (!names_a_model(request) && (request.training || !request.split.empty()))
        throw teq::ValueError{"--training and --split need a model", "give one with -f FILE.onnx"};
    if (names_a_model(request) && (format.name == "onnx" || !request.split.empty())) {
        write_gradient_model(request);
        std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe)
    }
    Job job{request};
    write_results(format, job);

    if (!request.values.empty() && !format.shows_values) {
        if (request.time)
            job.values();
        else if (!request.check)
            print_remark("note: this format holds no values, so --at only gives sizes");
    }
    if (job.has_values()) report_non_finite(job);
    const bool passed = !request.check || report_check(job);
    if (request.time) print_remark(job.stopwatch().to_json());
    // Returning would free a large graph node by node, which can take as long as deriving it.
    std::exit(passed ? EXIT_SUCCESS : check_failed);  // NOLINT(concurrency-mt-unsafe)
}

/// OpenBLAS starts its threads when it is loaded, and they spin for a tenth of a second, just when
/// the compiler wants the cores. It stops them like this before a fork, and restarts them on
/// demand.
void stop_blas_threads() {
    if (void* stop = dlsym(RTLD_DEFAULT, "blas_thread_shutdown_"))
        reinterpret_cast<int (*)()>(stop)();
}

int run(std::span<char* const> arguments) {
    std::optional<Request> request;
    try {
        request = read_request(arguments, format_names());
        if (!request) return EXIT_SUCCESS;
        serve(*request);
    } catch (const teq::ParseError& error) {
        print_remark("error: " + error.report());
        if (std::error_code ignored;
            request && std::filesystem::is_regular_file(request->program, ignored))
            print_remark("note: to read the file of that name, write -f " + request->program);
    } catch (const teq::Error& error) {
        print_remark(std::string{"error: "} + error.what() +
                     (error.hint().empty() ? "" : "\n  " + error.hint()));
    } catch (const std::bad_alloc&) {
        print_remark("error: there is not enough memory for this");
    } catch (const std::exception& error) {
        print_remark(std::string{"error: "} + error.what());
    }
    return bad_input;
}

}  // namespace
}  // namespace command

int main(int argc, char** argv) {
    // A file past the size limit is then an error like a full disk, and no core dump.
    std::signal(SIGXFSZ, SIG_IGN);
    command::stop_blas_threads();
    return command::run({argv + 1, argv + argc});
}
