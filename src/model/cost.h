// How long each kind of work takes, and which execution units it competes for.
#pragma once

#include "arch/insn.h"
#include "model/cause.h"
#include "profile/machine.h"

typedef enum {
    UNIT_ANY, // so many that the core's width is the limit
    UNIT_INT_MULTIPLY,
    UNIT_INT_DIVIDE,
    UNIT_VECTOR,
    UNIT_SHUFFLE,
    UNIT_FP_ADD,
    UNIT_FP_MULTIPLY,
    UNIT_FP_DIVIDE,
    UNIT_CARRYLESS,
    UNIT_MICROCODE,
    UNIT_LOAD,
    UNIT_COUNT,
} Unit;

typedef struct {
    double latency; // cycles from inputs to result
    Unit unit;
    unsigned busy; // cycles before the unit takes another
    Cause cause;   // of time spent in the latency
} Cost;

Cost cost_of(const Machine *machine, const Insn *insn);
unsigned unit_copies(Unit unit);
const char *unit_name(Unit unit); // "integer multiply"
