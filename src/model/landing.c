#include "model/landing.h"

// A rep this long is interrupted between its elements, so its samples land on itself.
#define INTERRUPTIBLE_CYCLES 100
// Cores retire in groups, each by rules of its own. So after a wait shorter than a second-level
// hit, the sample may be on any of the next few instructions.
#define SHORT_WAIT_CYCLES 10
#define RETIRE_GROUP 4

static bool compares_with_memory(const Insn *insn)
{
    return insn->loads && !insn->stores && insn->op == OP_ALU &&
           insn->writes & regset_of(INSN_REG_FLAGS) && !insn->has_immediate &&
           !insn_is_pc_relative(insn);
}

static bool is_before_conditional(const Timeline *timeline, InsnTable *insns, uint32_t step)
{
    return step + 1 < timeline->step_count &&
           insn_table_get(insns, timeline->steps[step + 1].site)->flow == FLOW_CONDITIONAL;
}

// Measured on Ice Lake against Zen 3 and Zen 5: an Intel core retires a comparison with memory
// together with its jump, and takes an interrupt at once when a misprediction has emptied it.
LandingSteps landing_steps(const Timeline *timeline, InsnTable *insns, uint32_t oldest)
{
    const Insn *insn = insn_table_get(insns, timeline->steps[oldest].site);
    const Outcome *outcome = &timeline->outcomes[oldest];
    double wait = timeline_cycles(timeline, oldest, oldest + 1);
    bool fused = (insn->fusible || (timeline->on_intel && compares_with_memory(insn))) &&
                 is_before_conditional(timeline, insns, oldest);

    if (insn->op == OP_STRING && outcome->work_cycles + outcome->miss_cycles > INTERRUPTIBLE_CYCLES)
        return (LandingSteps){ oldest, 1 };
    if (timeline->on_intel && oldest && outcome[-1].mispredicted && outcome->miss_cycles == 0)
        return (LandingSteps){ oldest, 2 };
    // While the core waits for code, nothing younger is there to retire with it.
    bool in_group = wait <= SHORT_WAIT_CYCLES && outcome->fetch_cycles == 0;
    return (LandingSteps){ oldest + 1 + fused, in_group ? RETIRE_GROUP : 1 };
}
