// Times a sequence of steps on an out-of-order core, as a dependence graph in the style of Fields,
// Rubin and Bodík (ISCA 2001). Every node remembers the edge that decided its time, so following
// the edges back from the last commit gives the critical path.
#pragma once

#include "model/insn_table.h"
#include "model/outcome.h"
#include "profile/trace.h"

typedef enum {
    STAGE_DISPATCH,
    STAGE_MEMORY, // its load's data, or the line for its store, has arrived
    STAGE_RESULT,
    STAGE_COMMIT,
    STAGE_DRAIN, // its store has reached the cache
    STAGE_COUNT,
} PipelineStage;

// A node is named by step * STAGE_COUNT + stage.
typedef struct {
    double time;               // in cycles
    uint32_t from;             // the node that decided it, or NO_ID
    uint16_t culprit_distance; // how many steps back the one is that answers for the edge
    uint8_t cause;
} Node;

typedef struct {
    const Step *steps;
    const Outcome *outcomes;
    const Node *nodes;
    uint32_t step_count;
    bool on_intel; // which decides some details of where samples land
} Timeline;

typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(const Machine *machine, InsnTable *insns);
void pipeline_free(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

// Buffer sizes vary from run to run. After this, the same runs give the same times again.
void pipeline_rewind(Pipeline *pipeline);

// The result borrows its arguments, and its nodes last until the next run. Of a step, only the
// site and STEP_TAKEN matter.
Timeline pipeline_run(Pipeline *pipeline, const Step *steps, const Outcome *outcomes,
                      uint32_t step_count);

static inline uint32_t node_of(uint32_t step, PipelineStage stage)
{
    return step * STAGE_COUNT + stage;
}

// When the first so many steps have committed.
static inline double timeline_time_after(const Timeline *timeline, uint32_t step_count)
{
    return step_count ? timeline->nodes[node_of(step_count - 1, STAGE_COMMIT)].time : 0;
}

// From the commit before the first step to that of the last one, which is the one before `end`.
static inline double timeline_cycles(const Timeline *timeline, uint32_t first, uint32_t end)
{
    return timeline_time_after(timeline, end) - timeline_time_after(timeline, first);
}
