#include "store/rows.h"

GArray *rows_of_run(const Profile *profile)
{
    GArray *rows = g_array_new(false, false, sizeof(RunRow));

    return g_array_append_vals(rows, &(RunRow){ profile->run, profile->calibrated }, 1);
}

GArray *rows_of_machine(const Profile *profile)
{
    GArray *rows = g_array_new(false, false, sizeof(FigureRow));

    for (size_t i = 0; i < machine_figure_count(); i++)
        g_array_append_vals(
            rows, &(FigureRow){ machine_figure_name(i), machine_figure(&profile->machine, i) }, 1);
    return rows;
}

GArray *rows_of_warnings(const Profile *profile)
{
    GArray *rows = g_array_new(false, false, sizeof(WarningRow));

    return g_array_append_vals(rows, profile->warnings->pdata, profile->warnings->len);
}

bool rows_add_run(Profile *profile, const void *row)
{
    const RunRow *loaded = row;
    Run *run = &profile->run;

    *run = loaded->run;
    run->command = profile_intern(profile, run->command);
    run->program = profile_intern(profile, run->program);
    run->sampler = profile_intern(profile, run->sampler);
    run->cpu_name = profile_intern(profile, run->cpu_name);
    profile->calibrated = loaded->calibrated;
    return true;
}

// A figure that only a later release knows is passed over.
bool rows_add_figure(Profile *profile, const void *row)
{
    const FigureRow *figure = row;

    machine_set(&profile->machine, figure->name, figure->value);
    return true;
}

bool rows_add_warning(Profile *profile, const void *row)
{
    profile_warn(profile, "%s", ((const WarningRow *)row)->text);
    return true;
}

bool rows_add_event(Profile *profile, const void *row)
{
    const Event *event = row;

    profile_add_event(profile, event->name, event->kind);
    return true;
}

bool rows_add_thread(Profile *profile, const void *row)
{
    profile_add_thread(profile, *(const Thread *)row);
    return true;
}

bool rows_add_object(Profile *profile, const void *row)
{
    const Object *object = row;

    profile_add_object(profile, *object);
    return (object->bits == 64 || object->bits == 32) && object->kind != OBJECT_LISTING;
}

bool rows_add_function(Profile *profile, const void *row)
{
    profile_add_function(profile, *(const Function *)row);
    return true;
}

bool rows_add_file(Profile *profile, const void *row)
{
    profile_add_file(profile, *(const SourceFile *)row);
    return true;
}

bool rows_add_source_line(Profile *profile, const void *row)
{
    profile_add_source_line(profile, *(const SourceLine *)row);
    return true;
}

// A repeated row would not be added, and later ids would be out of step.
bool rows_add_frame(Profile *profile, const void *row)
{
    FrameId next = profile->frames->len;

    return profile_add_frame(profile, *(const Frame *)row) == next;
}

bool rows_add_site(Profile *profile, const void *row)
{
    const Site *site = row;

    profile_add_site(profile, *site);
    return site->function == NO_ID ||
           profile_function(profile, site->function)->object == site->object;
}

bool rows_add_stack(Profile *profile, const void *row)
{
    StackId next = profile->stacks->len;

    return profile_add_stack(profile, *(const Stack *)row) == next;
}

bool rows_add_window(Profile *profile, const void *row)
{
    const Window *window = row;

    if (window->trace)
        g_bytes_ref(window->trace);
    profile_add_window(profile, *window);
    return true;
}

bool rows_add_region(Profile *profile, const void *row)
{
    const Region *region = row;

    profile_add_region(profile, *region);
    return region->start <= region->end && (region->name || region->kind != REGION_VARIABLE);
}

bool rows_add_experiment(Profile *profile, const void *row)
{
    const Experiment *experiment = row;

    profile_add_experiment(profile, *experiment);
    return (experiment->problem || experiment->remedy) &&
           (experiment->problem != PROBLEM_OTHER || (experiment->detail && *experiment->detail)) &&
           experiment->low >= 0 && experiment->low <= experiment->high && experiment->high <= 1 &&
           experiment->loop_share >= 0 && experiment->loop_share <= 1;
}

bool rows_add_worded_experiment(Profile *profile, const void *row)
{
    const WordedExperiment *worded = row;
    Experiment experiment = worded->rest;

    return experiment_from_text(&experiment, worded->variant, worded->problem) &&
           rows_add_experiment(profile, &experiment);
}

GArray *rows_of_worded_experiments(const Profile *profile G_GNUC_UNUSED)
{
    return g_array_new(false, false, sizeof(WordedExperiment));
}

// A register has 64 bits, and samples are at least a nanosecond apart.
bool rows_add_pace(Profile *profile, const void *row)
{
    double per_ns = ABS(((const Pace *)row)->per_ns);

    g_array_append_vals(profile->paces, row, 1);
    return per_ns >= 0x1p-64 && per_ns <= 0x1p64;
}

bool rows_add_timing(Profile *profile, const void *row)
{
    const InsnTiming *timing = row;

    g_array_append_vals(profile->timings, row, 1);
    return timing->cycles >= 0 && timing->cycles <= INSN_TIMING_MOST_CYCLES;
}

bool rows_add_kernel_samples(Profile *profile, const void *row)
{
    profile_add_kernel_samples(profile, *(const KernelSamples *)row);
    return ((const KernelSamples *)row)->samples > 0;
}

bool rows_add_thread_io(Profile *profile, const void *row)
{
    const ThreadIo *io = row;

    g_array_append_vals(profile->thread_io, row, 1);
    return io->end_ns > io->start_ns;
}
