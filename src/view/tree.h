// The call tree that the options ask for, as rows that text and JSON both list.
#pragma once

#include "report/call_tree.h"
#include "view/view.h"

typedef struct {
    const CallNode *node;
    uint32_t parent; // the index of its parent's row, or NO_ID
} TreeRow;

typedef struct {
    CallTree *tree;
    GArray *rows; // TreeRow, each before its children
} TreeListing;

// How much of a tree to list.
typedef struct {
    double least_share;
    double least_inside_library; // in a top-down tree, for library code that library code calls
    bool folds_recursion;
} TreeDetail;

bool view_shows_tree(const View *view);
// "top-down", "bottom-up" or "children": it appears in JSON.
const char *view_tree_id(const View *view);
// With --top N, it keeps the N largest nodes instead of those that have the least shares.
TreeListing view_tree(const View *view, TreeDetail detail);
void tree_listing_clear(TreeListing *listing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeListing, tree_listing_clear)

// The node's function without parameters, or "libc.so.6+0x29d00". The caller frees it.
char *view_node_name(const View *view, const CallNode *node);
