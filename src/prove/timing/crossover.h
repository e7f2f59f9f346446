// Compares two kinds of code on a machine whose speed changes from one millisecond to the next.
//
// A replay is cut into slices, which the baseline and the variant run by turns. A round is two such
// replays, with the turns swapped. Each side thus runs every slice once, and two neighbouring
// slices of like length once at each of the machine's two speeds.
#pragma once

#include <stddef.h>

#define CROSSOVER_MAX_SLICES 96
#define CROSSOVER_MAX_ROUNDS 24
// Snapshots differ from one another by more than this, so further rounds would not help.
#define CROSSOVER_SMALL_ERROR 0.005

typedef struct {
    size_t slice_count; // even, or 1 for replays that cannot be cut
    size_t round_count;
    double ns[CROSSOVER_MAX_ROUNDS][CROSSOVER_MAX_SLICES][2]; // the baseline's, then the variant's
} Crossover;

typedef struct {
    double gain, error; // fractions of the baseline's time
    double baseline_ns;
} CrossoverResult;

// It needs three rounds or more, and times above 0.
CrossoverResult crossover_judge(const Crossover *crossover);
