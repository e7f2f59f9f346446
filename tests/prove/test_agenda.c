// When the next suspect in a loop is tested.
#include "prove/agenda.h"
#include "support/scene.h"

enum { DIVIDE, LOAD, JUMP };

// The divide has all the blame, and each of its variants gains so much.
static bool load_is_tested_after(double gain)
{
    g_autoptr(Scene) scene = scene_new("div rcx; mov rsi, [rdi]; jmp 0");

    for (int i = 0; i < 200; i++)
        scene_run(scene, DIVIDE, JUMP, &(uint64_t){ 0x5000 });
    scene_sample(scene, LOAD, SAMPLE_SKIDDED, 1000);
    g_autoptr(Agenda) agenda =
        agenda_new(scene->profile, scene_report(scene, &(ReportOptions){ 0 }), true, NULL);

    g_assert_cmpuint(agenda->series->len, >, 0);
    for (guint i = 0; i < agenda->series->len; i++) {
        Series *series = agenda->series->pdata[i];

        g_assert_cmpuint(series->candidate->site, ==, DIVIDE);
        while (!series_is_done(series))
            series_add(series, (Reading){ gain, 0, gain, .scope = 1 });
    }
    agenda_review(agenda);
    return ((Candidate *)agenda->candidates->pdata[agenda->candidates->len - 1])->site == LOAD;
}

static void test_a_saving_far_below_the_blame_calls_the_next_suspect(void)
{
    g_assert_true(load_is_tested_after(0.01));
    g_assert_true(load_is_tested_after(0.15));
    g_assert_false(load_is_tested_after(0.6));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/agenda/next-suspect",
                    test_a_saving_far_below_the_blame_calls_the_next_suspect);
    return g_test_run();
}
