#include "support/scene.h"
#include "analysis/analyse.h"

#include "arch/x86/assemble/assemble.h"
#include "support/code.h"

enum { THREADS = 2 };

static char *hex_of(const char *code)
{
    g_autoptr(Assembler) assembler = assembler_new("mov rax, rbx");
    g_auto(GStrv) texts = g_strsplit(code, ";", -1);
    GString *hex = g_string_new("");

    for (char **text = texts; *text; text++) {
        Assembled assembled = assemble(assembler, g_strstrip(*text));

        g_assert_cmpint(assembled.how, >=, ASSEMBLED_LOOSELY);
        for (unsigned i = 0; i < assembled.length; i++)
            g_string_append_printf(hex, "%02x", assembled.bytes[i]);
    }
    return g_string_free(hex, false);
}

Scene *scene_new(const char *code)
{
    Scene *scene = g_new(Scene, 1);
    g_autofree char *hex = hex_of(code);

    *scene = (Scene){ profile_new(ORIGIN_RECORDING), trace_new(), NULL, g_rand_new_with_seed(1) };
    code_add(scene->profile, hex);
    profile_add_event(scene->profile, "cpu-clock", EVENT_TIME);
    for (int32_t i = 0; i < THREADS; i++)
        profile_add_thread(scene->profile, (Thread){ 100, 100 + i, i ? "worker" : "main" });
    return scene;
}

void scene_free(Scene *scene)
{
    g_clear_pointer(&scene->report, report_free);
    profile_free(scene->profile);
    trace_free(scene->trace);
    g_rand_free(scene->random);
    g_free(scene);
}

void scene_run(Scene *scene, SiteId first, SiteId last, const uint64_t *addresses)
{
    GArray *steps = scene->trace->steps;
    Insn insn;

    if (steps->len && g_array_index(steps, Step, steps->len - 1).site + 1 != first)
        g_array_index(steps, Step, steps->len - 1).flags |= STEP_TAKEN;
    for (SiteId site = first; site <= last; site++) {
        g_assert_true(profile_decode(scene->profile, site, &insn));
        Step step = { site, insn.access_size > 0, 0 };
        unsigned flags = insn.loads * ACCESS_LOAD | insn.stores * ACCESS_STORE;

        g_array_append_val(steps, step);
        if (step.access_count)
            g_array_append_vals(scene->trace->accesses,
                                &(Access){ *addresses++, insn.access_size,
                                           flags ? (uint8_t)flags : ACCESS_PREFETCH },
                                1);
    }
}

void scene_end_window(Scene *scene, ThreadId thread)
{
    profile_add_window(scene->profile, (Window){ .thread = thread,
                                                 .stack = NO_ID,
                                                 .span_ns = 1000000,
                                                 .step_count = scene->trace->steps->len,
                                                 .syscall = -1,
                                                 .trace = trace_pack(scene->trace) });
    g_array_set_size(scene->trace->steps, 0);
    g_array_set_size(scene->trace->accesses, 0);
}

void scene_sample(Scene *scene, SiteId site, SampleKind kind, uint64_t count)
{
    profile_add_samples(scene->profile, (Sample){ 0, 0, site, NO_ID, kind }, count, (double)count);
}

static void check_totals(const Report *report)
{
    double blamed = report->unattributed_share, found = blamed, raw = 0;

    for (guint i = 0; i < report->instructions->len; i++) {
        blamed += g_array_index(report->instructions, Blamed, i).share;
        raw += g_array_index(report->instructions, Blamed, i).raw_share;
    }
    for (guint i = 0; i < report->findings->len; i++)
        found += ((Finding *)report->findings->pdata[i])->share;
    g_assert_cmpfloat_with_epsilon(blamed, report->samples > 0, 1e-8);
    g_assert_cmpfloat_with_epsilon(found, report->samples > 0, 1e-8);
    g_assert_cmpfloat_with_epsilon(raw, report->samples > 0, 1e-8);
}

const Report *scene_report(Scene *scene, const ReportOptions *options)
{
    g_autoptr(GError) error = NULL;

    if (scene->trace->steps->len)
        scene_end_window(scene, 0);
    g_clear_pointer(&scene->report, report_free);
    scene->report = analyse_profile(scene->profile, options, &error);
    g_assert_no_error(error);
    check_totals(scene->report);
    return scene->report;
}

const Finding *scene_expect(Scene *scene, SiteId culprit, Cause cause)
{
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });

    g_assert_cmpuint(report->findings->len, >, 0);
    const Finding *finding = report->findings->pdata[0];
    g_test_message("%s", finding->explanation);
    g_assert_cmpuint(finding_culprit(finding), ==, culprit);
    g_assert_cmpstr(cause_id(finding->cause), ==, cause_id(cause));
    return finding;
}
