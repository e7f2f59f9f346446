#include "analysis/fit/speed.h"

enum {
    LEAST_ADDITIONS = 8, // since the excerpt starts and ends partway through an iteration
    MOST_RESETS = 100,   // one in so many excerpts is a loop that lasts about as long as a period
};

// A register's value: what another held at the excerpt's start, plus a constant.
typedef struct {
    uint8_t origin; // or INSN_REG_NONE
    uint32_t additions;
    int64_t offset;
} Affine;

static Affine plus(Affine value, int64_t constant)
{
    return (Affine){ value.origin, value.additions + 1,
                     (int64_t)((uint64_t)value.offset + (uint64_t)constant) };
}

static Affine result_of(const Insn *insn, const Affine *values)
{
    RegSet sources = (insn->reads | insn->address_reads) & INSN_GENERAL_REGS;
    Affine unknown = { .origin = INSN_REG_NONE };

    if (insn->loads || __builtin_popcountll(sources) != 1 || insn->operand_bits < 32)
        return unknown;

    Affine source = values[__builtin_ctzll(sources)];
    switch (insn->meaning) {
    case MEANS_COPY:
        return source;
    case MEANS_INCREMENT:
    case MEANS_DECREMENT:
        return plus(source, insn->meaning == MEANS_INCREMENT ? 1 : -1);
    case MEANS_ADD:
    case MEANS_SUBTRACT:
        return insn->has_immediate
                   ? plus(source, insn->meaning == MEANS_ADD ? insn->immediate : -insn->immediate)
                   : unknown;
    case MEANS_ADDRESS:
        return insn->memory.index == INSN_REG_NONE ? plus(source, insn->memory.displacement)
                                                   : unknown;
    default:
        return unknown;
    }
}

// Of each general register, at the end of an excerpt.
typedef struct {
    Affine values[INSN_REG_VECTOR];
    RegSet counting; // those that held a counter at some point
} RegisterState;

// A function that it calls gives the callee-saved registers back as they were.
static RegisterState follow_registers(InsnTable *insns, FunctionId function, const Excerpt *excerpt)
{
    RegisterState state = { .counting = 0 };

    for (int reg = 0; reg < INSN_REG_VECTOR; reg++)
        state.values[reg] = (Affine){ .origin = (uint8_t)reg };
    for (uint32_t i = excerpt->first; i < excerpt->end; i++) {
        SiteId site = excerpt->steps[i].site;
        const Insn *insn = insn_table_get(insns, site);
        bool is_own = profile_site(insns->profile, site)->function == function;
        RegSet writes =
            insn->writes & INSN_GENERAL_REGS & (is_own ? ~(RegSet)0 : ~INSN_CALLEE_SAVED_REGS);
        Affine result = result_of(insn, state.values);

        if (is_own && result.additions >= LEAST_ADDITIONS)
            state.counting |= writes;
        for (; writes; writes &= writes - 1)
            state.values[__builtin_ctzll(writes)] = result;
    }
    return state;
}

// A counter that starts afresh between samples can still drift steadily, as a pointer does in
// quicksort, but its drift is not the loop's speed.
static bool is_ever_reset(InsnTable *insns, const Pace *pace, const GArray *excerpts)
{
    unsigned counting = 0, reset = 0;

    for (guint i = 0; i < excerpts->len; i++) {
        RegisterState state =
            follow_registers(insns, pace->function, &g_array_index(excerpts, Excerpt, i));
        bool counts = state.counting & regset_of(pace->reg);

        counting += counts;
        reset += counts && state.values[pace->reg].origin != pace->reg;
    }
    return !counting || reset > counting / MOST_RESETS;
}

const Pace *speed_find_counter(InsnTable *insns, FunctionId function, const GArray *excerpts)
{
    const GArray *paces = insns->profile->paces;

    for (guint i = 0; i < paces->len; i++) {
        const Pace *pace = &g_array_index(paces, Pace, i);

        if (pace->function == function && !is_ever_reset(insns, pace, excerpts))
            return pace;
    }
    return NULL;
}

double speed_real_cycles(InsnTable *insns, const Pace *counter, const Excerpt *excerpt)
{
    Affine value = follow_registers(insns, counter->function, excerpt).values[counter->reg];
    double ns = (double)value.offset / counter->per_ns;

    if (value.origin != counter->reg || value.additions < LEAST_ADDITIONS || ns <= 0)
        return 0;
    return ns * insns->profile->machine.clock_ghz;
}
