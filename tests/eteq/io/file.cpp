#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {
namespace {

namespace fs = std::filesystem;

/// Writes more than a child process may, and returns its wait status. `on_limit` is what the
/// signal for that does: by default it kills, and if it is ignored the write fails.
int write_past_limit(const std::function<void()>& write, void (*on_limit)(int)) {
    const pid_t child = fork();
    if (child == 0) {
        const rlimit none{0, 0};
        const rlimit small{100, 100};
        setrlimit(RLIMIT_CORE, &none);
        setrlimit(RLIMIT_FSIZE, &small);
        std::signal(SIGXFSZ, on_limit);
        try {
            write();
        } catch (const FileError&) {
            _exit(2);
        }
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

TEST_CASE("a write that fails or is killed leaves the old file") {
    const ScratchFolder folder;
    const fs::path path = folder.file("out", "old");
    const Session session;
    const Expr w = variable("w", 1.0);
    const std::array<std::function<void()>, 3> writers{
        [&] { write_file(path, std::string(1000, 'x')); },
        [&] { write_npy(path, Tensor{DType::f64, {100}}); }, [&] { session.save(path, {w}); }};
    for (const auto& write : writers) {
        const int failed = write_past_limit(write, SIG_IGN);
        CHECK(WEXITSTATUS(failed) == 2);
        CHECK(std::distance(fs::directory_iterator{folder.path()}, {}) == 1);
    }
    const int killed = write_past_limit(writers[0], SIG_DFL);
    CHECK(WTERMSIG(killed) == SIGXFSZ);
    CHECK(read_file(path) == "old");
}

TEST_CASE("writing keeps links and permissions") {
    const ScratchFolder folder;
    const fs::path link = folder.path() / "link";
    const fs::path target = folder.path() / "target";
    fs::create_symlink("target", link);
    write_file(link, "first");
    fs::permissions(target, fs::perms::owner_all);
    write_file(link, "second");
    CHECK(fs::is_symlink(link));
    CHECK(read_file(target) == "second");
    CHECK(fs::status(target).permissions() == fs::perms::owner_all);
}

TEST_CASE("an open descriptor is written in place") {
    const ScratchFolder folder;
    const fs::path log = folder.file("log", "earlier, ");
    const int descriptor = open(log.c_str(), O_WRONLY | O_APPEND);
    write_file("/dev/fd/" + std::to_string(descriptor), "later");
    close(descriptor);
    CHECK(read_file(log) == "earlier, later");
}

TEST_CASE("a file that cannot be used is named with the reason") {
    const ScratchFolder folder;
    CHECK_ERROR(read_file(folder.path() / "absent"), FileError, "absent: No such file");
    CHECK_ERROR(read_file(folder.path()), FileError, "Is a directory");
    CHECK_ERROR(write_file(folder.path() / "absent" / "out", ""), FileError, "out: No such file");
    CHECK_ERROR(write_file(folder.path(), ""), FileError, "Is a directory");
    CHECK_ERROR(read_tensor(folder.file("a.xlsx", ""), 2), FileError, "a.xlsx");
}

}  // namespace
}  // namespace teq::test
