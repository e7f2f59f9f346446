#include "store/made_up.h"

#include "profile/trace.h"
#include "store/recording.h"
#include "support/code.h"

static void add_source(Profile *profile)
{
    FileId file = profile_add_file(profile, (SourceFile){ "/src/f.c", "ab12", SOURCE_READ });
    FrameId outer = profile_add_frame(profile, (Frame){ "f", file, 9, NO_ID });

    profile_site(profile, 0)->frame = profile_add_frame(profile, (Frame){ "g", file, 3, outer });
    profile_add_source_line(profile, (SourceLine){ file, 3, "\treturn *p; // 'é'" });
}

static void add_windows(Profile *profile)
{
    g_autoptr(Trace) trace = trace_new();
    StackId stack = profile_add_stack(profile, (Stack){ 1, NO_ID });

    stack = profile_add_stack(profile, (Stack){ 1, stack });
    g_array_append_vals(trace->steps, (Step[]){ { 0, 1, 0 }, { 1, 0, STEP_TAKEN } }, 2);
    g_array_append_vals(trace->accesses, &(Access){ 0x5000, 8, ACCESS_LOAD }, 1);
    profile_add_window(profile,
                       (Window){ 0, 7, stack, 10, 20, 30, 2, WINDOW_FULL, -1, trace_pack(trace) });
    profile_add_window(profile, (Window){ .stack = NO_ID, .end = WINDOW_SPIN, .syscall = -1 });
    profile_add_region(profile, (Region){ 7, 0x5000, UINT64_MAX, REGION_VARIABLE, "table", true });
}

// struct pair { long first[2]; long second : 3; }
static void add_types(Profile *profile)
{
    TypeTable *table = &profile->types;
    TypeId number = types_add(table, (Type){ "long", 8, TYPE_SCALAR, .element = NO_TYPE });
    TypeId array = types_add(table, (Type){ NULL, 16, TYPE_ARRAY, .element = number });
    TypeId pair = types_add(table, (Type){ "pair", 24, TYPE_STRUCT, .element = NO_TYPE });

    types_add_field(table, (Field){ pair, array, "first", 0, .size = 16 });
    types_add_field(table, (Field){ pair, number, "second", 16, 1, .bits = 3 });
    profile_add_operand(profile, (SiteOperand){ 0, pair, 0, 8, "each", NULL });
    g_array_append_vals(profile->allocations, &(Allocation){ 1, pair }, 1);
}

Profile *made_up_profile(void)
{
    Profile *profile = profile_new(ORIGIN_RECORDING);

    profile->run.command = "made-up 'a b'";
    profile->run.wall_ns = 1234;
    profile->calibrated = machine_set(&profile->machine, "clock_ghz", 2.5);
    profile_warn(profile, "100%% made up.");
    profile_add_event(profile, "cpu-clock", EVENT_TIME);
    profile_add_thread(profile, (Thread){ 40, 41, "first" });
    code_add(profile, "48 8b 07  ff d0  c3"); // mov rax, [rdi]; call rax; ret
    profile_add_site(profile, (Site){ .elf_addr = UINT64_MAX, .function = NO_ID, .frame = NO_ID });
    add_source(profile);
    add_windows(profile);
    add_types(profile);
    g_array_append_vals(profile->paces, &(Pace){ 0, 6, -0.25 }, 1);
    g_array_append_vals(profile->timings, &(InsnTiming){ 1, 18.5 }, 1);
    profile_add_kernel_samples(profile, (KernelSamples){ 1, "vfs_read", 7 });
    g_array_append_vals(profile->thread_io, &(ThreadIo){ 0, 10, 20, { 1, 2, 3, 4 } }, 1);
    return profile;
}

Profile *made_up_load(const char *path, GError **error)
{
    g_autofree char *data = NULL;
    size_t size;

    g_assert_true(g_file_get_contents(path, &data, &size, NULL));
    return recording_load(data, size, error);
}
