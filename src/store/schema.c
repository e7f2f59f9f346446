#include "store/schema.h"

#include "profile/trace.h"
#include "store/counts.h"
#include "store/rows.h"
#include "store/samples.h"
#include "store/types.h"

#define FIELD(Row, field) #field, offsetof(Row, field), sizeof(((Row *)0)->field)
#define NAMED_FIELD(name, Row, field) name, offsetof(Row, field), sizeof(((Row *)0)->field)

// Names and the order of columns are part of the format. `most` keeps an enumeration in range.

static const Column run_columns[] = {
    { NAMED_FIELD("command", RunRow, run.command), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("program", RunRow, run.program), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("sampler", RunRow, run.sampler), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("cpu_name", RunRow, run.cpu_name), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("wall_ns", RunRow, run.wall_ns), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("cpu_ns", RunRow, run.cpu_ns), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("lost_samples", RunRow, run.lost_samples), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("finished", RunRow, run.finished), .type = COLUMN_UNSIGNED, .most = true },
    { NAMED_FIELD("wait_status", RunRow, run.wait_status), .type = COLUMN_INT32 },
    { FIELD(RunRow, calibrated), .type = COLUMN_UNSIGNED, .most = true },
    { 0 },
};

static const Column machine_columns[] = {
    { FIELD(FigureRow, name), .type = COLUMN_TEXT },
    { FIELD(FigureRow, value), .type = COLUMN_REAL },
    { 0 },
};

static const Column warning_columns[] = {
    { FIELD(WarningRow, text), .type = COLUMN_TEXT },
    { 0 },
};

static const Column event_columns[] = {
    { FIELD(Event, name), .type = COLUMN_TEXT },
    { FIELD(Event, kind), .type = COLUMN_UNSIGNED, .most = EVENT_OTHER },
    { 0 },
};

static const Column thread_columns[] = {
    { FIELD(Thread, pid), .type = COLUMN_INT32 },
    { FIELD(Thread, tid), .type = COLUMN_INT32 },
    { FIELD(Thread, name), .type = COLUMN_TEXT, .optional = true },
    { 0 },
};

static const Column repeat_columns[] = {
    { FIELD(Repeat, thread_count), .type = COLUMN_UNSIGNED },
    { FIELD(Repeat, wall_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Repeat, cpu_ns), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column object_columns[] = {
    { FIELD(Object, path), .type = COLUMN_TEXT },
    { FIELD(Object, build_id), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Object, problem), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Object, kind), .type = COLUMN_UNSIGNED, .most = OBJECT_UNKNOWN },
    { FIELD(Object, bits), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column function_columns[] = {
    { FIELD(Function, object), .type = COLUMN_REFERENCE, .target = TABLE_OBJECTS },
    { FIELD(Function, elf_addr), .type = COLUMN_UNSIGNED },
    { FIELD(Function, size), .type = COLUMN_UNSIGNED },
    { FIELD(Function, name), .type = COLUMN_TEXT, .optional = true },
    { 0 },
};

static const Column file_columns[] = {
    { FIELD(SourceFile, path), .type = COLUMN_TEXT },
    { FIELD(SourceFile, sha256), .type = COLUMN_TEXT, .optional = true },
    { FIELD(SourceFile, state), .type = COLUMN_UNSIGNED, .most = SOURCE_CHANGED },
    { 0 },
};

static const Column source_line_columns[] = {
    { FIELD(SourceLine, file), .type = COLUMN_REFERENCE, .target = TABLE_FILES },
    { FIELD(SourceLine, line), .type = COLUMN_UNSIGNED, .most = INT32_MAX },
    { FIELD(SourceLine, text), .type = COLUMN_TEXT },
    { 0 },
};

static const Column frame_columns[] = {
    { FIELD(Frame, function), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Frame, file), .type = COLUMN_REFERENCE, .optional = true, .target = TABLE_FILES },
    { FIELD(Frame, line), .type = COLUMN_UNSIGNED, .most = INT32_MAX },
    { FIELD(Frame, inlined_at), .type = COLUMN_REFERENCE, .optional = true,
      .target = TABLE_FRAMES },
    { 0 },
};

static const Column site_columns[] = {
    { FIELD(Site, object), .type = COLUMN_REFERENCE, .target = TABLE_OBJECTS },
    { FIELD(Site, elf_addr), .type = COLUMN_UNSIGNED },
    { FIELD(Site, function), .type = COLUMN_REFERENCE, .optional = true,
      .target = TABLE_FUNCTIONS },
    { FIELD(Site, frame), .type = COLUMN_REFERENCE, .optional = true, .target = TABLE_FRAMES },
    { NAMED_FIELD("code", Site, length), .type = COLUMN_CODE },
    { 0 },
};
G_STATIC_ASSERT(offsetof(Site, bytes) == offsetof(Site, length) + 1);

static const Column stack_columns[] = {
    { FIELD(Stack, call), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(Stack, caller), .type = COLUMN_REFERENCE, .optional = true, .target = TABLE_STACKS },
    { 0 },
};

static const Column window_columns[] = {
    { FIELD(Window, thread), .type = COLUMN_REFERENCE, .target = TABLE_THREADS },
    { FIELD(Window, space), .type = COLUMN_UNSIGNED },
    { FIELD(Window, stack), .type = COLUMN_REFERENCE, .optional = true, .target = TABLE_STACKS },
    { FIELD(Window, time_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Window, span_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Window, pause_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Window, step_count), .type = COLUMN_UNSIGNED, .most = TRACE_MAX_STEPS },
    { NAMED_FIELD("ending", Window, end), .type = COLUMN_UNSIGNED, .most = WINDOW_SPIN },
    { FIELD(Window, syscall), .type = COLUMN_INT32 },
    { FIELD(Window, trace), .type = COLUMN_BYTES, .optional = true },
    { 0 },
};

static const Column region_columns[] = {
    { FIELD(Region, space), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("start_addr", Region, start), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("end_addr", Region, end), .type = COLUMN_UNSIGNED },
    { FIELD(Region, kind), .type = COLUMN_UNSIGNED, .most = REGION_VARIABLE },
    { FIELD(Region, name), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Region, huge_pages), .type = COLUMN_UNSIGNED, .most = true },
    { 0 },
};

static const Column sample_columns[] = {
    { FIELD(SampleBatch, count), .type = COLUMN_UNSIGNED, .most = SAMPLES_PER_BATCH },
    { FIELD(SampleBatch, packed), .type = COLUMN_BYTES },
    { 0 },
};

static const Column counting_columns[] = {
    { FIELD(Counting, complete), .type = COLUMN_UNSIGNED, .most = true },
    { FIELD(Counting, faults_placed), .type = COLUMN_UNSIGNED, .most = true },
    { FIELD(Counting, kernel_faults), .type = COLUMN_UNSIGNED },
    { FIELD(Counting, wall_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Counting, cpu_ns), .type = COLUMN_UNSIGNED },
    { FIELD(Counting, threads), .type = COLUMN_UNSIGNED },
    { FIELD(Counting, processes), .type = COLUMN_UNSIGNED },
    { FIELD(Counting, wait_status), .type = COLUMN_INT32 },
    { 0 },
};

static const Column count_columns[] = {
    { FIELD(Count, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(Count, part), .type = COLUMN_UNSIGNED, .most = PART_EXIT },
    { FIELD(Count, executions), .type = COLUMN_UNSIGNED },
    { FIELD(Count, taken), .type = COLUMN_UNSIGNED },
    { FIELD(Count, faults), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column observation_columns[] = {
    { FIELD(Observation, event), .type = COLUMN_TEXT },
    { FIELD(Observation, state), .type = COLUMN_UNSIGNED, .most = OBSERVED_NOT_SUPPORTED },
    { FIELD(Observation, value), .type = COLUMN_REAL },
    { FIELD(Observation, running), .type = COLUMN_REAL },
    { FIELD(Observation, system_wide), .type = COLUMN_UNSIGNED, .most = true },
    { FIELD(Observation, measured), .type = COLUMN_UNSIGNED, .most = true },
    { FIELD(Observation, user), .type = COLUMN_REAL },
    { FIELD(Observation, kernel), .type = COLUMN_REAL },
    { 0 },
};

static const Column experiment_columns[] = {
    { NAMED_FIELD("site", WordedExperiment, rest.site), .type = COLUMN_REFERENCE,
      .target = TABLE_SITES },
    { NAMED_FIELD("location", WordedExperiment, rest.location), .type = COLUMN_TEXT,
      .optional = true },
    { FIELD(WordedExperiment, variant), .type = COLUMN_TEXT, .optional = true },
    { FIELD(WordedExperiment, problem), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("low", WordedExperiment, rest.low), .type = COLUMN_REAL },
    { NAMED_FIELD("high", WordedExperiment, rest.high), .type = COLUMN_REAL },
    { NAMED_FIELD("executions", WordedExperiment, rest.executions), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("windows", WordedExperiment, rest.windows), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column saving_columns[] = {
    { FIELD(Experiment, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(Experiment, location), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Experiment, remedy), .type = COLUMN_UNSIGNED, .most = REMEDY_COUNT - 1 },
    { FIELD(Experiment, problem), .type = COLUMN_UNSIGNED, .most = PROBLEM_COUNT - 1 },
    { FIELD(Experiment, detail), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Experiment, low), .type = COLUMN_REAL },
    { FIELD(Experiment, high), .type = COLUMN_REAL },
    { FIELD(Experiment, loop_share), .type = COLUMN_REAL },
    { FIELD(Experiment, executions), .type = COLUMN_UNSIGNED },
    { FIELD(Experiment, windows), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column pace_columns[] = {
    { FIELD(Pace, function), .type = COLUMN_REFERENCE, .target = TABLE_FUNCTIONS },
    { FIELD(Pace, reg), .type = COLUMN_UNSIGNED, .most = INSN_REG_VECTOR - 1 },
    { FIELD(Pace, per_ns), .type = COLUMN_REAL },
    { 0 },
};

static const Column timing_columns[] = {
    { FIELD(InsnTiming, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(InsnTiming, cycles), .type = COLUMN_REAL },
    { 0 },
};

static const Column kernel_sample_columns[] = {
    { FIELD(KernelSamples, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(KernelSamples, function), .type = COLUMN_TEXT },
    { FIELD(KernelSamples, samples), .type = COLUMN_UNSIGNED, .most = UINT32_MAX },
    { 0 },
};

static const Column thread_io_columns[] = {
    { FIELD(ThreadIo, thread), .type = COLUMN_REFERENCE, .target = TABLE_THREADS },
    { FIELD(ThreadIo, start_ns), .type = COLUMN_UNSIGNED },
    { FIELD(ThreadIo, end_ns), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("reads", ThreadIo, counts.reads), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("read_bytes", ThreadIo, counts.read_bytes), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("writes", ThreadIo, counts.writes), .type = COLUMN_UNSIGNED },
    { NAMED_FIELD("written_bytes", ThreadIo, counts.written_bytes), .type = COLUMN_UNSIGNED },
    { 0 },
};

static const Column type_columns[] = {
    { FIELD(Type, name), .type = COLUMN_TEXT, .optional = true },
    { FIELD(Type, size), .type = COLUMN_UNSIGNED, .most = TYPE_MAX_BYTES },
    { FIELD(Type, kind), .type = COLUMN_UNSIGNED, .most = TYPE_UNION },
    { FIELD(Type, element), .type = COLUMN_REFERENCE, .optional = true, .target = TABLE_TYPES },
    { 0 },
};

static const Column field_columns[] = {
    { FIELD(Field, owner), .type = COLUMN_REFERENCE, .target = TABLE_TYPES },
    { FIELD(Field, type), .type = COLUMN_REFERENCE, .target = TABLE_TYPES },
    { FIELD(Field, name), .type = COLUMN_TEXT, .optional = true },
    { NAMED_FIELD("start", Field, offset), .type = COLUMN_UNSIGNED, .most = TYPE_MAX_BYTES },
    { FIELD(Field, size), .type = COLUMN_UNSIGNED, .most = TYPE_MAX_BYTES },
    { FIELD(Field, bits), .type = COLUMN_UNSIGNED },
    { FIELD(Field, is_base), .type = COLUMN_UNSIGNED, .most = true },
    { 0 },
};

static const Column operand_columns[] = {
    { FIELD(SiteOperand, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(SiteOperand, type), .type = COLUMN_REFERENCE, .target = TABLE_TYPES },
    { NAMED_FIELD("start", SiteOperand, offset), .type = COLUMN_UNSIGNED, .most = TYPE_MAX_BYTES },
    { FIELD(SiteOperand, stride), .type = COLUMN_UNSIGNED, .most = TYPE_MAX_BYTES },
    { FIELD(SiteOperand, variable), .type = COLUMN_TEXT, .optional = true },
    { FIELD(SiteOperand, via), .type = COLUMN_TEXT, .optional = true },
    { 0 },
};

static const Column allocation_columns[] = {
    { FIELD(Allocation, site), .type = COLUMN_REFERENCE, .target = TABLE_SITES },
    { FIELD(Allocation, type), .type = COLUMN_REFERENCE, .target = TABLE_TYPES },
    { 0 },
};

#define KEPT(Row, array) sizeof(Row), .kept_at = offsetof(Profile, array)

const Table schema_tables[TABLE_COUNT] = {
    [TABLE_RUN] = { "run", run_columns, rows_add_run, sizeof(RunRow), .make_rows = rows_of_run },
    [TABLE_MACHINE] = { "machine", machine_columns, rows_add_figure, sizeof(FigureRow),
                        .make_rows = rows_of_machine },
    [TABLE_WARNINGS] = { "warnings", warning_columns, rows_add_warning, sizeof(WarningRow),
                         .make_rows = rows_of_warnings },
    [TABLE_EVENTS] = { "events", event_columns, rows_add_event, KEPT(Event, events) },
    [TABLE_THREADS] = { "threads", thread_columns, rows_add_thread, KEPT(Thread, threads) },
    [TABLE_REPEATS] = { "repeats", repeat_columns, rows_add_repeat, KEPT(Repeat, repeats) },
    [TABLE_OBJECTS] = { "objects", object_columns, rows_add_object, KEPT(Object, objects) },
    [TABLE_FUNCTIONS] = { "functions", function_columns, rows_add_function,
                          KEPT(Function, functions) },
    [TABLE_FILES] = { "files", file_columns, rows_add_file, KEPT(SourceFile, files) },
    [TABLE_SOURCE_LINES] = { "source_lines", source_line_columns, rows_add_source_line,
                             KEPT(SourceLine, source_lines) },
    [TABLE_FRAMES] = { "frames", frame_columns, rows_add_frame, KEPT(Frame, frames) },
    [TABLE_SITES] = { "sites", site_columns, rows_add_site, KEPT(Site, sites) },
    [TABLE_STACKS] = { "stacks", stack_columns, rows_add_stack, KEPT(Stack, stacks) },
    [TABLE_WINDOWS] = { "windows", window_columns, rows_add_window, KEPT(Window, windows) },
    [TABLE_REGIONS] = { "regions", region_columns, rows_add_region, KEPT(Region, regions) },
    [TABLE_SAMPLES] = { "samples", sample_columns, samples_tally, .row_size = sizeof(SampleBatch) },
    [TABLE_COUNTING] = { "counting", counting_columns, rows_add_counting, sizeof(Counting),
                         .make_rows = rows_of_counting },
    [TABLE_COUNTS] = { "counts", count_columns, rows_add_count, KEPT(Count, counts) },
    [TABLE_OBSERVATIONS] = { "observations", observation_columns, rows_add_observation,
                             KEPT(Observation, observations) },
    [TABLE_EXPERIMENTS] = { "experiments", experiment_columns, rows_add_worded_experiment,
                            sizeof(WordedExperiment), .make_rows = rows_of_worded_experiments },
    [TABLE_SAVINGS] = { "savings", saving_columns, rows_add_experiment,
                        KEPT(Experiment, experiments) },
    [TABLE_PACES] = { "paces", pace_columns, rows_add_pace, KEPT(Pace, paces) },
    [TABLE_TIMINGS] = { "timings", timing_columns, rows_add_timing, KEPT(InsnTiming, timings) },
    [TABLE_KERNEL_SAMPLES] = { "kernel_samples", kernel_sample_columns, rows_add_kernel_samples,
                               KEPT(KernelSamples, kernel_samples) },
    [TABLE_THREAD_IO] = { "thread_io", thread_io_columns, rows_add_thread_io,
                          KEPT(ThreadIo, thread_io) },
    [TABLE_TYPES] = { "types", type_columns, rows_add_type, KEPT(Type, types.types) },
    [TABLE_FIELDS] = { "fields", field_columns, rows_add_field, KEPT(Field, types.fields) },
    [TABLE_OPERANDS] = { "operands", operand_columns, rows_add_operand,
                         KEPT(SiteOperand, operands) },
    [TABLE_ALLOCATIONS] = { "allocations", allocation_columns, rows_add_allocation,
                            KEPT(Allocation, allocations) },
};

GArray *schema_rows(const Table *table, const Profile *profile)
{
    if (table->make_rows)
        return table->make_rows(profile);
    return g_array_ref(G_STRUCT_MEMBER(GArray *const, profile, table->kept_at));
}

char *schema_create_statement(const Table *table)
{
    static const char *const types[] = {
        [COLUMN_UNSIGNED] = "INTEGER", [COLUMN_INT32] = "INTEGER", [COLUMN_REFERENCE] = "INTEGER",
        [COLUMN_REAL] = "REAL",        [COLUMN_TEXT] = "TEXT",     [COLUMN_BYTES] = "BLOB",
        [COLUMN_CODE] = "BLOB",
    };
    GString *sql = g_string_new("");

    g_string_printf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", table->name);
    for (const Column *column = table->columns; column->name; column++)
        g_string_append_printf(sql, ", %s %s", column->name, types[column->type]);
    return g_string_free(g_string_append_c(sql, ')'), false);
}
