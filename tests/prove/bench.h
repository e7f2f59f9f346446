// A piece of test code as a loaded snapshot, and trials on it.
#pragma once

#include "prove/timing/trial.h"
#include "sandbox/subject.h"

// An endless loop. The instruction to change comes first, r15 counts, and r14 is a small offset.
#define LOOP(changed, rest) \
    CODE("1:\n" changed "\n" rest "\nadd r15, 1\nimul r14, r15, 72\nand r14, 0xfc0\njmp 1b")
#define FUNCTION_BYTES 256

typedef struct {
    Subject *subject;
    PageBudget budget;
    Snapshot *snapshot;
    LoadedSnapshot *loaded;
} Bench;

void bench_init(Bench *bench, const void *code);
void bench_clear(Bench *bench);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

typedef ExperimentProblem Method(const Trial *trial, Reading *reading);

// Changes the instruction at the index, and the copies that follow it at once.
ExperimentProblem try_with(Method *method, VariantKind kind, const void *code, unsigned index);
// The part of the time that the same saves. The trial must succeed.
double gain_with(Method *method, VariantKind kind, const void *code, unsigned index);
