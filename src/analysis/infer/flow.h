// Completes a Graph: where indirect branches go, and how often each edge was followed.
//
// Branch stacks give both. Without them the samples must: a block with none did not run, and code
// that has samples but no way in is the target of an indirect branch.
#pragma once

#include "analysis/infer/graph.h"

void flow_estimate(Graph *graph);

// A retpoline returns to an address that it has just stored, which is never predicted.
bool vertex_is_retpoline(const Vertex *vertex);
