#include "capture/types.h"

#include "base/compare.h"
#include "typeflow/typeflow.h"
#include "types/copy.h"

// Of an event's samples. A report rounds a smaller share to 0.0%.
#define LEAST_HOT_SHARE 0.0005
// The types of perf.data are read anew for each report, so there they must be cheaper.
#define LEAST_IMPORTED_SHARE 0.002
// Of code, hottest first. CPython's interpreter loop has 60 KiB.
enum { MOST_BYTES = 512 << 10 };

typedef struct {
    FunctionId id;
    double share;
} HotFunction;

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const HotFunction *)a)->share, ((const HotFunction *)b)->share);
}

static void add_shares(const Profile *profile, GArray *functions)
{
    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];
        FunctionId id = profile_site(profile, tally->sample.site)->function;

        if (id != NO_ID && tally->count)
            g_array_index(functions, HotFunction, id).share +=
                (double)tally->count / (double)profile_event(profile, tally->sample.event)->samples;
    }
}

// HotFunction, hottest first.
static GArray *find_hot_functions(const Profile *profile, double least_share)
{
    GArray *functions = g_array_new(false, false, sizeof(HotFunction));
    uint64_t bytes = 0;
    guint count = 0;

    for (FunctionId id = 0; id < profile->functions->len; id++)
        g_array_append_vals(functions, &(HotFunction){ id, 0 }, 1);
    add_shares(profile, functions);
    g_array_sort(functions, by_share);
    for (; count < functions->len && bytes < MOST_BYTES; count++) {
        HotFunction hot = g_array_index(functions, HotFunction, count);

        if (hot.share < least_share)
            break;
        bytes += profile_function(profile, hot.id)->size;
    }
    return g_array_set_size(functions, count);
}

typedef struct {
    Module *module;
    DebugTypes *debug;
    TypeCopier *copier;
} TypeReader;

static void add_operand(const TypeReader *reader, const TypedOperand *operand)
{
    Profile *profile = reader->module->profile;
    SiteId site = module_known_site(reader->module, operand->elf_addr);
    TypeId type = site == NO_ID ? NO_TYPE : type_copier_copy(reader->copier, operand->type);

    if (type == NO_TYPE)
        return;
    if (operand->is_allocation)
        g_array_append_vals(profile->allocations, &(Allocation){ site, type }, 1);
    else
        profile_add_operand(profile, (SiteOperand){ site, type, operand->offset, operand->stride,
                                                    operand->variable, operand->via });
}

static void add_function(const TypeReader *reader, Function function)
{
    g_autoptr(GArray) operands =
        typeflow_function(reader->debug, reader->module->binary, function.elf_addr, function.size);

    for (guint i = 0; i < operands->len; i++)
        add_operand(reader, &g_array_index(operands, TypedOperand, i));
}

// Function: those of the hot ones that are in the module.
static GArray *functions_of(const Module *module, const GArray *hot)
{
    GArray *functions = g_array_new(false, false, sizeof(Function));

    for (guint i = 0; i < hot->len; i++) {
        const Function *function =
            profile_function(module->profile, g_array_index(hot, HotFunction, i).id);

        if (function->object == module->object)
            g_array_append_vals(functions, function, 1);
    }
    return functions;
}

static void add_module(Module *module, const GArray *hot, TypeCopier *copier)
{
    g_autoptr(GArray) functions = functions_of(module, hot);

    if (!functions->len || !module_binary(module) || module->description.problem ||
        module->description.bits != 64)
        return;
    g_autoptr(DebugTypes) debug = debug_types_new(module->binary);
    TypeReader reader = { module, debug, copier };
    type_copier_read_from(copier, debug_types_table(debug));
    for (guint i = 0; i < functions->len; i++)
        debug_types_expect(debug, g_array_index(functions, Function, i).elf_addr);
    for (guint i = 0; i < functions->len; i++)
        add_function(&reader, g_array_index(functions, Function, i));
}

static const char *intern(void *profile, const char *text)
{
    return profile_intern(profile, text);
}

void types_capture(const Catalog *catalog)
{
    Profile *profile = catalog->profile;

    if (profile->types.types->len)
        return;
    g_autoptr(GArray) hot =
        find_hot_functions(profile, catalog->live ? LEAST_HOT_SHARE : LEAST_IMPORTED_SHARE);
    g_autoptr(TypeCopier) copier = type_copier_new(&profile->types, intern, profile);
    for (guint i = 0; i < catalog->modules->len; i++)
        add_module(catalog->modules->pdata[i], hot, copier);
}
