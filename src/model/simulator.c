#include "model/simulator.h"

#include "model/frontend.h"
#include "model/memory.h"

struct Simulator {
    InsnTable *insns;
    Facts *facts;
    Frontend *frontend;
    Memory *memory;
};

Simulator *simulator_new(InsnTable *insns, const Footprints *footprints, Facts *facts)
{
    Simulator *simulator = g_new(Simulator, 1);

    *simulator = (Simulator){ insns, facts, frontend_new(insns, facts),
                              memory_new(insns, footprints, facts) };
    return simulator;
}

void simulator_free(Simulator *simulator)
{
    frontend_free(simulator->frontend);
    memory_free(simulator->memory);
    g_free(simulator);
}

// Decodes them, and marks denormals.
static void look_at_steps(Simulator *simulator, const Trace *trace, Outcome *outcomes)
{
    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        insn_table_get(simulator->insns, step.site);
        if (step.flags & STEP_DENORMAL) {
            outcomes[i].denormal = true;
            outcomes[i].work_cycles = (float)simulator->insns->profile->machine.denormal_cycles;
            facts_of(simulator->facts, step.site)->denormals++;
        }
    }
}

void simulator_run(Simulator *simulator, const Window *window, const Trace *trace,
                   Outcome *outcomes)
{
    memory_simulate(simulator->memory, window, trace, outcomes);
    look_at_steps(simulator, trace, outcomes);
    frontend_simulate(simulator->frontend, trace, outcomes);
}
