// A Report's blame by call stack. A node is a function, and an inlined call counts as a call.
//
// A sample with no stack is a root of its own, under whatever it was inlined into. Unattributed
// samples stay where they landed and have no cause, so the root's total is 1.
#pragma once

#include "report/report.h"

typedef struct {
    double share;
    double causes[CAUSE_COUNT];
} BlameSum;

typedef struct CallNode {
    // The function, at one of its instructions. The root has neither site nor frame.
    CodeLevel level;
    uint32_t function; // equal for the nodes of one function, and under the tree's function_count
    bool own;
    // Top-down: the blame in this call with all that it calls, and in its own instructions.
    // Bottom-up: the same two for the function at the top, as far as it was reached by this path.
    BlameSum total, self;
    struct CallNode *parent;
    GPtrArray *children; // CallNode *, largest total first
} CallNode;

typedef struct {
    CallNode *root;
    GPtrArray *nodes; // CallNode *: all of them, each after its parent
    uint32_t function_count;
} CallTree;

// Top-down: the root's children are the outermost functions, and a node's children its callees.
CallTree *call_tree_new(const Report *report);
// Bottom-up: the root's children are all the functions, and a node's children its callers. A
// recursive function counts once for each stack. Nodes under `least_share` are left out, and so
// are those deeper than `most_depth`.
CallTree *call_tree_invert(const CallTree *top_down, double least_share, unsigned most_depth);
// A top-down tree whose root's children are the chosen functions, from wherever they were called;
// NULL chooses all. With `folds_recursion`, a function that calls itself directly is one node.
CallTree *call_tree_focus(const CallTree *top_down, const bool *chosen_functions,
                          bool folds_recursion);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

static inline CallNode *call_node_child(const CallNode *node, guint index)
{
    return node->children->pdata[index];
}

// Whether the function's code was inlined into its caller at the node's level.
bool call_node_is_inlined(const Profile *profile, const CallNode *node);
