// Turns loop IR into machine code in this process, with LLVM's ORC. Each routine becomes one
// function (see llvm_routine.cpp), which goes straight to instruction selection, on several
// threads. This file also describes the host as a Target, and measures how much stack the code
// needs.

#include "eteq/compiler/native/jit.hpp"

#include <map>

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <teq/error.hpp>

#include "eteq/compiler/native/llvm_routine.hpp"
#include "eteq/compiler/runtime/workers.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

void require_success(llvm::Error error) {
    if (error)
        throw UnsupportedError{"native code could not be made: " +
                               llvm::toString(std::move(error))};
}

template <class T>
T required(llvm::Expected<T> result) {
    require_success(result.takeError());
    return std::move(*result);
}

/// Our copy of LLVM is private, so this affects no other.
void set_option(llvm::StringRef name, llvm::StringRef value) {
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name))
        option->addOccurrence(0, name, value);
}

const llvm::orc::JITTargetMachineBuilder& host_machine() {
    static const auto machine = [] {
        // Ordering instructions takes quadratic time in the loads and stores of a long formula. The
        // processor orders them again anyway, so once is enough, and within a short window.
        set_option("disable-post-ra", "true");
        set_option("dag-maps-huge-region", "200");
        llvm::InitializeNativeTarget();
        llvm::InitializeNativeTargetAsmPrinter();
        auto host = required(llvm::orc::JITTargetMachineBuilder::detectHost());
        host.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
        return host;
    }();
    return machine;
}

/// The number of statements in a routine that has neither loops nor tasks; otherwise 0.
std::size_t straight_length(const Routine& routine) {
    const auto branches = [](const Statement& statement) {
        return std::holds_alternative<ForLoop>(statement) ||
               std::holds_alternative<Spawn>(statement);
    };
    return routine.spawned || std::ranges::any_of(routine.body, branches) ? 0 : routine.body.size();
}

/// The most routines that run within each other. Those that one calls come before it.
std::size_t call_depth(const Program& program) {
    std::vector<std::size_t> depths;
    for (const Routine& routine : program.routines) {
        std::size_t below = 0;
        for_each_statement(routine.body, [&](const Statement& statement) {
            if (const auto* call = std::get_if<Spawn>(&statement); call && call->tasks == 0)
                below = std::max(below, depths[call->routine]);
        });
        depths.push_back(below + 1);
    }
    return std::ranges::max(depths);
}

/// Stack frames grow with the values that are live at once, as in the gradient of a long chain.
/// LLVM is asked to warn of each frame above this size, since its warning is what tells the size.
constexpr std::size_t small_frame_bytes = 8 << 10;

struct FrameMeter : llvm::DiagnosticHandler {
    explicit FrameMeter(std::size_t& bytes) : largest{bytes} {}

    bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
        const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&info);
        if (frame != nullptr) largest = std::max<std::size_t>(largest, frame->getStackSize());
        return frame != nullptr;
    }

    std::size_t& largest;
};

/// Routines that are compiled together, on one thread.
struct Module {
    llvm::CodeGenOptLevel level;
    std::vector<int> routines{};
    std::size_t statements = 0;
    // What compiling them gives.
    std::unique_ptr<llvm::MemoryBuffer> object{};
    std::size_t largest_frame = 0;
    bool uses_frame = false;
};

std::vector<Module> make_modules(const Program& program, std::size_t threads) {
    // Careful instruction selection takes ten times as long as the quick kind, and does little for
    // code that runs once from top to bottom.
    constexpr std::size_t max_optimised = 20'000;
    constexpr std::size_t quick_per_module = 32;
    std::size_t straight = 0;
    for (const Routine& routine : program.routines) straight += straight_length(routine);
    std::vector<Module> modules;
    std::multimap<std::size_t, int, std::greater<>> by_length;
    std::size_t total = 0;
    for (int k = 0; k < std::ssize(program.routines); ++k) {
        const Routine& routine = program.routines[k];
        if (straight > max_optimised && straight_length(routine) > 0) {
            if (modules.empty() || modules.back().routines.size() == quick_per_module)
                modules.push_back({llvm::CodeGenOptLevel::None});
            modules.back().routines.push_back(k);
        } else if (routine.spawned || !routine.body.empty()) {
            std::size_t length = 1;
            for_each_statement(routine.body, [&](const Statement&) { ++length; });
            by_length.emplace(length, k);
            total += length;
        }
    }

    // Each module takes as long to set up as a few hundred statements take to compile.
    constexpr std::size_t least_statements = 200;
    const std::size_t count = std::min({threads, by_length.size(), total / least_statements + 1});
    for (std::size_t k = 0; k < count; ++k) modules.push_back({llvm::CodeGenOptLevel::Default});
    for (const auto& [length, routine] : by_length) {
        Module& shortest =
            *std::ranges::min_element(std::span{modules}.last(count), {}, &Module::statements);
        shortest.routines.push_back(routine);
        shortest.statements += length;
    }
    return modules;
}

void compile_module(const Program& program, Module& module) {
    auto builder = host_machine();
    const auto machine = required(builder.setCodeGenOptLevel(module.level).createTargetMachine());
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    context.setDiagnosticHandler(std::make_unique<FrameMeter>(module.largest_frame));
    llvm::Module code{"teq", context};
    code.setDataLayout(machine->createDataLayout());
    for (const int routine : module.routines)
        module.uses_frame |= write_routine(program, routine, code);
    for (llvm::Function& function : code)
        function.addFnAttr("warn-stack-size", std::to_string(small_frame_bytes));
    module.object = required(llvm::orc::SimpleCompiler{*machine}(code));
}

}  // namespace

Target host_target() {
    static constexpr std::array passes{Pass{"recompute", recompute_operands},
                                       Pass{"vectorise", choose_layouts},
                                       Pass{"share", share_loops},
                                       Pass{"block", block_for_cache},
                                       Pass{"pack", pack_panels},
                                       Pass{"interleave", interleave_scatters},
                                       Pass{"in place", compute_in_outputs}};
    static const Target target = [] {
        const auto features = llvm::sys::getHostCPUFeatures();
        const bool has_avx512 = features.lookup("avx512f");
        const bool has_avx2 = features.lookup("avx2") && features.lookup("fma");
        return Target{.passes = passes,
                      .vector_bytes = has_avx512 ? 64
                                      : has_avx2 ? 32
                                                 : 16,
                      .vector_registers = has_avx512 || features.lookup("neon") ? 32 : 16,
                      .hoists_from_loops = true,
                      .skips_zeros = true,
                      .unrolls = true,
                      .outlines = true};
    }();
    return target;
}

NativeCode::NativeCode(const Program& program, int threads) {
    jit_ = required(llvm::orc::LLJITBuilder{}
                        .setJITTargetMachineBuilder(host_machine())
                        .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                        .create());

    std::vector<Module> modules = make_modules(program, threads);
    const int count = static_cast<int>(modules.size());
    Workers{std::min(threads, count)}.for_each(
        count, [&](int k, int) { compile_module(program, modules[k]); });
    for (Module& module : modules) {
        require_success(jit_->addObjectFile(std::move(module.object)));
        stack_bytes_ = std::max(stack_bytes_, module.largest_frame);
        uses_frame_ |= module.uses_frame;
    }
    // A large frame must leave room for the functions that its routine calls.
    if (stack_bytes_ > 0) stack_bytes_ = stack_bytes_ * call_depth(program) + (64 << 10);

    for (int k = 0; const Routine& routine : program.routines) {
        if (!routine.spawned && !routine.body.empty())
            entries_.push_back(required(jit_->lookup(routine_name(k))).toPtr<RoutineCode>());
        ++k;
    }
}

NativeCode::~NativeCode() = default;

}  // namespace teq::compiler
