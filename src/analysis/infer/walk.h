// Makes synthetic traces by walking the Graph at random, and times them in the model.
//
// Every load hits the cache in these traces, so the result is what the code costs by its own
// shape: its chains, its slow instructions and the branches that look mispredicted.
#pragma once

#include "analysis/infer/graph.h"
#include "model/facts.h"

// Walks through each of the Landings, for longer where the share is larger, up to a fixed total.
// Also fills in the vertices' `accesses`.
Facts *walk_landings(Graph *graph, const GArray *landings);
