#include "report/call_tree.h"

#include "base/compare.h"
#include "base/pair.h"
#include "report/call_path.h"

// Recordings keep 256 calls, each with its inlining. A deeper path keeps its innermost levels.
enum { MOST_LEVELS = 1024 };

typedef struct {
    const Report *report;
    CallTree *tree;
    GHashTable *functions; // a name, or a pair for code without one, to its number + 1
    GHashTable *children;  // a parent's index and a function's number, to the child's index
    GHashTable *ends;      // a path's first call and the rest of its stack, to its node's index
} TreeBuilder;

static void node_free(gpointer data)
{
    g_ptr_array_unref(((CallNode *)data)->children);
    g_free(data);
}

static CallNode *add_node(CallTree *tree, CallNode model)
{
    CallNode *node = g_memdup2(&model, sizeof model);

    node->children = g_ptr_array_new();
    g_ptr_array_add(tree->nodes, node);
    if (node->parent)
        g_ptr_array_add(node->parent->children, node);
    return node;
}

static CallTree *tree_new(void)
{
    CallTree *tree = g_new0(CallTree, 1);

    tree->nodes = g_ptr_array_new_with_free_func(node_free);
    tree->root = add_node(tree, (CallNode){ .level = { NO_ID, NO_ID }, .function = NO_ID });
    return tree;
}

void call_tree_free(CallTree *tree)
{
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

static void sum_add(BlameSum *sum, const BlameSum *more)
{
    sum->share += more->share;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum->causes[cause] += more->causes[cause];
}

static int by_total(const void *a, const void *b)
{
    return compare_shares((*(CallNode *const *)a)->total.share,
                          (*(CallNode *const *)b)->total.share);
}

static CallTree *sort_children(CallTree *tree)
{
    for (guint i = 0; i < tree->nodes->len; i++)
        g_ptr_array_sort(((CallNode *)tree->nodes->pdata[i])->children, by_total);
    return tree;
}

// The keys of nameless code start with a set bit, which no pointer to a name does.
static uint32_t function_number(TreeBuilder *builder, CodeLevel level)
{
    const Site *site = profile_site(builder->report->profile, level.site);
    gpointer key = (gpointer)code_level_function(builder->report->profile, level)
                       ?: pair_key(~site->object, site->function);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->functions, key));

    if (!number) {
        number = ++builder->tree->function_count;
        g_hash_table_insert(builder->functions, key, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static uint32_t child_index(TreeBuilder *builder, uint32_t parent, CodeLevel level)
{
    uint32_t function = function_number(builder, level);
    gpointer key = pair_key(parent, function);
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(builder->children, key));

    if (!index) {
        index = builder->tree->nodes->len;
        add_node(builder->tree,
                 (CallNode){ level, function, own_code_holds(builder->report->own_code, level),
                             .parent = builder->tree->nodes->pdata[parent] });
        g_hash_table_insert(builder->children, key, GUINT_TO_POINTER(index));
    }
    return index;
}

// Adds all the levels of the path below the node, and returns the innermost.
static uint32_t descend(TreeBuilder *builder, uint32_t node, CallPath path)
{
    CodeLevel levels[MOST_LEVELS];
    size_t count = 0;

    do
        levels[count++] = path.level;
    while (count < MOST_LEVELS && call_path_step(builder->report->profile, &path));
    while (count--)
        node = child_index(builder, node, levels[count]);
    return node;
}

// Many portions share their calls, so those are walked once.
static uint32_t caller_index(TreeBuilder *builder, CallPath path)
{
    gpointer key = pair_key(path.next_call, path.stack);
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(builder->ends, key));

    if (!index && call_path_step_call(builder->report->profile, &path)) {
        index = descend(builder, 0, path);
        g_hash_table_insert(builder->ends, key, GUINT_TO_POINTER(index));
    }
    return index;
}

static void add_portion(TreeBuilder *builder, const Portion *portion, CallPath path)
{
    uint32_t index =
        descend(builder, caller_index(builder, path), (CallPath){ path.level, NO_ID, NO_ID });
    CallNode *node = builder->tree->nodes->pdata[index];

    node->self.share += portion->share;
    if (portion->culprit != NO_ID)
        node->self.causes[portion->cause] += portion->share;
}

CallTree *call_tree_new(const Report *report)
{
    g_autoptr(GArray) portions = portions_of(report);
    g_autoptr(CallPaths) paths = call_paths_new(report->profile);
    g_autoptr(GHashTable) functions = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) children = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) ends = g_hash_table_new(pair_hash, NULL);
    TreeBuilder builder = { report, tree_new(), functions, children, ends };

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);

        add_portion(&builder, portion, call_path_of(paths, portion));
    }
    for (guint i = builder.tree->nodes->len; i--;) {
        CallNode *node = builder.tree->nodes->pdata[i];

        sum_add(&node->total, &node->self);
        if (node->parent)
            sum_add(&node->parent->total, &node->total);
    }
    return sort_children(builder.tree);
}

static CallNode *child_like(CallTree *tree, CallNode *parent, const CallNode *model)
{
    for (guint i = 0; i < parent->children->len; i++)
        if (call_node_child(parent, i)->function == model->function)
            return call_node_child(parent, i);
    return add_node(tree,
                    (CallNode){ model->level, model->function, model->own, .parent = parent });
}

CallTree *call_tree_focus(const CallTree *top_down, const bool *chosen_functions,
                          bool folds_recursion)
{
    CallTree *tree = tree_new();
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);

    for (guint i = 1; i < top_down->nodes->len; i++) {
        CallNode *node = top_down->nodes->pdata[i];
        CallNode *parent = g_hash_table_lookup(copies, node->parent);

        if (!parent && chosen_functions && !chosen_functions[node->function])
            continue;
        bool folds = folds_recursion && parent && parent->function == node->function;
        CallNode *copy = folds ? parent : child_like(tree, parent ? parent : tree->root, node);
        if (!folds)
            sum_add(&copy->total, &node->total);
        sum_add(&copy->self, &node->self);
        g_hash_table_insert(copies, node, copy);
    }
    tree->function_count = top_down->function_count;
    tree->root->total = top_down->root->total;
    return sort_children(tree);
}

// A top-down node's blame on its way up through that node's callers.
typedef struct {
    const CallNode *start, *at;
    bool is_nested; // in another call of its function, whose total already holds its own
} Ascent;

typedef struct {
    CallTree *tree;
    double least_share;
    unsigned most_depth;
} Inversion;

static bool is_nested(const CallNode *node)
{
    for (const CallNode *caller = node->parent; caller; caller = caller->parent)
        if (caller->function == node->function)
            return true;
    return false;
}

static int by_function(const void *a, const void *b)
{
    return compare_ids(((const Ascent *)a)->at->function, ((const Ascent *)b)->at->function);
}

static void add_callers(const Inversion *inversion, CallNode *parent, GArray *ascents,
                        unsigned depth);

// All of these ascents have reached the same function.
static void add_caller(const Inversion *inversion, CallNode *parent, const Ascent *ascents,
                       guint count, unsigned depth)
{
    const CallNode *at = ascents->at;
    CallNode node = { at->level, at->function, at->own, .parent = parent };
    g_autoptr(GArray) onward = g_array_new(false, false, sizeof(Ascent));

    for (const Ascent *ascent = ascents; ascent < ascents + count; ascent++) {
        Ascent next = { ascent->start, ascent->at->parent, ascent->is_nested };

        sum_add(&node.self, &ascent->start->self);
        if (!ascent->is_nested)
            sum_add(&node.total, &ascent->start->total);
        if (next.at->parent)
            g_array_append_val(onward, next);
    }
    if (MAX(node.total.share, node.self.share) >= inversion->least_share)
        add_callers(inversion, add_node(inversion->tree, node), onward, depth + 1);
}

static void add_callers(const Inversion *inversion, CallNode *parent, GArray *ascents,
                        unsigned depth)
{
    if (depth >= inversion->most_depth)
        return;
    g_array_sort(ascents, by_function);

    const Ascent *all = (const Ascent *)ascents->data;
    for (guint first = 0, end = 0; first < ascents->len; first = end) {
        while (end < ascents->len && by_function(&all[first], &all[end]) == 0)
            end++;
        add_caller(inversion, parent, all + first, end - first, depth);
    }
}

CallTree *call_tree_invert(const CallTree *top_down, double least_share, unsigned most_depth)
{
    Inversion inversion = { tree_new(), least_share, most_depth };
    g_autoptr(GArray) ascents = g_array_new(false, false, sizeof(Ascent));

    for (guint i = 1; i < top_down->nodes->len; i++) {
        const CallNode *node = top_down->nodes->pdata[i];
        Ascent ascent = { node, node, is_nested(node) };

        g_array_append_val(ascents, ascent);
    }
    inversion.tree->function_count = top_down->function_count;
    inversion.tree->root->total = top_down->root->total;
    add_callers(&inversion, inversion.tree->root, ascents, 0);
    return sort_children(inversion.tree);
}

bool call_node_is_inlined(const Profile *profile, const CallNode *node)
{
    return node->level.frame != NO_ID &&
           profile_frame(profile, node->level.frame)->inlined_at != NO_ID;
}
