#include "eteq/compiler/pipeline.hpp"

#include "eteq/compiler/emit/emit.hpp"
#include "eteq/compiler/ir/listing.hpp"
#include "eteq/compiler/lower/lower.hpp"

namespace teq::compiler {

Program build_program(const Source& prepared, const Target& target, const StageListener& on_stage) {
    std::string shown;
    const auto report = [&](std::string_view stage, const auto& result) {
        if (!on_stage) return;
        const std::string before = std::exchange(shown, listing(result));
        if (shown != before) on_stage(stage, shown);
    };

    Plan plan = lower(prepared, target);
    report("lower", plan);
    for (const Pass& pass : target.passes) {
        pass.run(plan);
        report(pass.name, plan);
    }
    Program program = emit_loops(plan);
    remove_dead_code(program);
    place_buffers(program);
    report("emit", program);
    return program;
}

}  // namespace teq::compiler
