#include "analysis/hotspots/activity.h"

// A sign is the start of a function's name, or of the file name of its binary.
static const struct {
    const char *function, *binary;
    Activity activity;
} signs[] = {
    { .function = "runtime.gc", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.bgsweep", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.bgscavenge", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.scanobject", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.markroot", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.sweepone", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.wbBufFlush", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.(*pageAlloc).scavenge", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "runtime.schedule", .activity = ACTIVITY_SCHEDULING },
    { .function = "runtime.sysmon", .activity = ACTIVITY_SCHEDULING },
    { .function = "GC_mark", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "GC_help_marker", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "ConcurrentGCThread::run", .activity = ACTIVITY_GARBAGE_COLLECTION },
    { .function = "CompileBroker::", .activity = ACTIVITY_COMPILATION },
    { .function = "exit", .activity = ACTIVITY_EXIT },
    { .function = "_exit", .activity = ACTIVITY_EXIT },
    { .function = "_Exit", .activity = ACTIVITY_EXIT },
    { .binary = "libgomp", .activity = ACTIVITY_OPENMP },
    { .binary = "libomp", .activity = ACTIVITY_OPENMP },
    { .binary = "libiomp", .activity = ACTIVITY_OPENMP },
    { .function = "_dl_start", .activity = ACTIVITY_LOADING },
    { .function = "_dl_relocate", .activity = ACTIVITY_LOADING },
    { .function = "dl_main", .activity = ACTIVITY_LOADING },
};

static const struct {
    const char *explanation, *advice;
} words[ACTIVITY_COUNT] = {
    [ACTIVITY_GARBAGE_COLLECTION] = { "The garbage collector runs apart from the code that "
                                      "allocates, so no line is on its "
                                      "stack.",
                                      "Allocate less, starting with the hotspots that call the "
                                      "allocator, or let the heap grow "
                                      "further between collections." },
    [ACTIVITY_SCHEDULING] = { "The runtime is switching between tasks, or looking for one to run.",
                              "Hand work from one task to another in larger batches." },
    [ACTIVITY_OPENMP] = { "OpenMP's threads are outside the program's parallel regions, where they "
                          "wait for work "
                          "and for each other.",
                          "Make the parallel regions larger, or set OMP_WAIT_POLICY=passive." },
    [ACTIVITY_COMPILATION] = { "The runtime is compiling the program as it runs.",
                               "Profile a longer run, or skip the warm-up with --delay." },
    [ACTIVITY_LOADING] = { "The dynamic linker is loading libraries and resolving their symbols.",
                           "Start fewer processes, or link fewer shared libraries." },
    [ACTIVITY_EXIT] = { "The process is ending, and the kernel is taking back its memory.", NULL },
};

static bool starts_with(const char *text, const char *start)
{
    return text && start && g_str_has_prefix(text, start);
}

static Activity activity_of(const Profile *profile, const Function *function)
{
    const char *path = profile_object(profile, function->object)->path;
    const char *slash = path ? strrchr(path, '/') : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (starts_with(function->name, signs[i].function) ||
            starts_with(slash ? slash + 1 : path, signs[i].binary))
            return signs[i].activity;
    return ACTIVITY_NONE;
}

Activity *activities_of_functions(const Profile *profile)
{
    Activity *activities = g_new(Activity, profile->functions->len);

    for (FunctionId id = 0; id < profile->functions->len; id++)
        activities[id] = activity_of(profile, profile_function(profile, id));
    return activities;
}

Activity activity_on_path(const Profile *profile, const Activity *of_function, CallPath path)
{
    do {
        FunctionId function = profile_site(profile, path.level.site)->function;

        if (function != NO_ID && of_function[function] != ACTIVITY_NONE)
            return of_function[function];
    } while (call_path_step_call(profile, &path));
    return ACTIVITY_NONE;
}

const char *activity_explanation(Activity activity)
{
    return words[activity].explanation;
}

const char *activity_advice(Activity activity)
{
    return words[activity].advice;
}
