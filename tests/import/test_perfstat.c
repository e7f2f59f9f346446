#include "import/perfstat/perfstat.h"
#include "profile/stat_event.h"

#define HEADING " Performance counter stats for './sum':\n\n"

// Each observation as "event=value", with its other facts, then each warning; or the error.
static char *read_back(const char *text)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    g_autoptr(GError) error = NULL;

    if (!perfstat_parse(text, strlen(text), NULL, profile, &error))
        return g_strdup(error->message);

    GString *seen = g_string_new(NULL);
    for (guint i = 0; i < profile->observations->len; i++) {
        const Observation *at = &g_array_index(profile->observations, Observation, i);

        g_string_append_printf(seen, "%s=%.15g%s%s", at->event, at->value,
                               at->state == OBSERVED_VALUE ? "" : "?", at->system_wide ? "a" : "");
        g_string_append_printf(seen, at->running < 1 ? "@%g " : " ", at->running);
    }
    for (guint i = 0; i < profile->warnings->len; i++)
        g_string_append(seen, profile->warnings->pdata[i]);
    return g_strchomp(g_string_free(seen, false));
}

static void expect(const char *text, const char *wanted)
{
    g_autofree char *seen = read_back(text);

    g_assert_cmpstr(seen, ==, wanted);
}

static void test_digit_grouping(void)
{
    static const char *const numbers[] = {
        "71779954",   "71,779,954",           "71.779.954",           "71 779 954",
        "71'779'954", "7,17,79,954",          "71\u202f779\u202f954", "71\u00a0779\u00a0954",
        "7177,9954",  "71\u2019779\u2019954", "７１７７９９５４",     "71779954.0",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        g_autofree char *text = g_strdup_printf(HEADING "   %s      r81d0   \r\n", numbers[i]);
        g_autofree char *cells = g_strdup_printf("%s;;r81d0;17;100.00;;\n", numbers[i]);

        expect(text, "r81d0=71779954");
        expect(cells, "r81d0=71779954");
    }
    expect("1.234 branches\n1.234,56 msec task-clock\n12.345678 task-clock (msec) # 0.9 CPUs\n",
           "branches=1234 task-clock=1234.56 task-clock=12.345678");
}

static void test_plain_rows(void)
{
    expect(
        "the program says 5 things\n7 apples\n" HEADING
        "  1,000  instructions:u  #  0.50  insn per cycle  ( +-  0.10% )  (62.50%)\n"
        "                         #  0.20  stalled cycles per insn\n"
        "  2,000  cpu/event=0xd0,umask=0x81/u   [25,00%]\n"
        "  <not supported>  cycles\n  <not counted>  branches  (0.00%)\n\n"
        "  0.2 +- 0.1 seconds time elapsed\n  0.1 seconds user\n9 pears\n",
        "instructions:u=1000@0.625 cpu/event=0xd0,umask=0x81/u=2000@0.25 cycles=0? branches=0?@0");
}

static void test_separated_rows(void)
{
    expect("# started on Fri\n\n176.97,msec,task-clock,176973691,100.00,0.441,CPUs utilized\n"
           "58640,,page-faults:u,0.54%,176973691,50.00,331.544,K/sec\n<not "
           "supported>,,r81d0,0,100.00,,\n"
           ",,,,,0.20,stalled cycles per insn\n77,r82d0\n",
           "task-clock=176.97 page-faults:u=58640@0.5 r81d0=0? r82d0=77");
    expect("176,97,msec,task-clock,176973691,100,00,0,CPUs utilized\n5,,branches,17,62,50,,\n",
           "task-clock=176.97 branches=5@0.625");
    expect("5;;branches;17;62,50;;\n6\t\tr82d0\t17\t100.00\t\t\n\"7\",\"\",\"cpu/"
           "event=0xc0,umask=0x0/\"\n",
           "branches=5@0.625 r82d0=6 cpu/event=0xc0,umask=0x0/=7");
    expect("{\"counter-value\" : \"58640.000000\", \"unit\" : \"\", \"event\" : \"faults\", "
           "\"pcnt-running\" : 50.00}\n",
           "faults=58640@0.5");
}

static void test_whole_cpus(void)
{
    expect(" Performance counter stats for 'system wide':\n5 branches\n" HEADING "6 branches\n",
           "branches=5a branches=6");
    expect("$ sudo perf stat -e r81d0 -a ./sum\n" HEADING "5 r81d0\n", "r81d0=5a");
    expect("$ perf stat -e r81d0 ls -a\n" HEADING "5 r81d0\n", "r81d0=5");
    expect("$ perf stat -e r81d0 -- ls -a\n" HEADING "5 r81d0\n", "r81d0=5");
}

static void test_cpus_and_intervals_add_up(void)
{
    expect("CPU0  1,000  branches\nCPU1  2,000  branches\n", "branches=3000a");
    expect("#  time counts unit events\n 0.102015262  36 100  faults\n 0.206130100  900  faults\n"
           " 0.210020633  <not counted>  faults\n",
           "faults=37000");
    expect("0.102979483,33,,faults,52952625,100.00,,\n0.206910999,9,,faults,46385352,100.00,,\n",
           "faults=42");
}

static void test_what_cannot_be_read_is_named(void)
{
    expect("5 branches\n71,77 r81d0\n",
           "branches=5 Left out of the perf stat output as unreadable: line 2, '71,77 r81d0'.");
    expect("1,234.567 r81d0",
           "it has no counts from perf stat; cannot read line 1, '1,234.567 r81d0'");
    expect("S0 4 123 branches",
           "it has no counts from perf stat; cannot read line 1, 'S0 4 123 branches'");
    expect("", "it has no counts from perf stat, which writes them to standard error: save them "
               "with its -o FILE");
}

static void test_event_names(void)
{
    static const struct {
        const char *name, *cpu;
        Metric metric;
        bool user, kernel;
    } cases[] = {
        { "r81d0", "AMD", METRIC_LOADS, true, true },
        { "r5382D0:u", NULL, METRIC_STORES, true, false },
        { "cpu/event=0xd0,umask=0x81/k", NULL, METRIC_LOADS, false, true },
        { "cpu/event=0xd0,umask=0x81,cmask=2/", NULL, METRIC_UNKNOWN, true, true },
        { "cpu_core/instructions:u/", NULL, METRIC_INSTRUCTIONS, true, false },
        { "MEM_UOPS_RETIRED.ALL_STORES:pp", NULL, METRIC_STORES, true, true },
        { "rc4", "Intel(R) Xeon(R)", METRIC_BRANCHES, true, true },
        { "r00c4:uk", "AMD EPYC", METRIC_TAKEN, true, true },
        { "rc4", NULL, METRIC_UNKNOWN, true, true },
        { "r0729", NULL, METRIC_MEMORY_OPS, true, true },
        { "raw_syscalls:sys_enter", NULL, METRIC_SYSCALLS, true, true },
        { "ref-cycles", NULL, METRIC_NONE, true, true },
        { "instr", NULL, METRIC_UNKNOWN, true, true },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        StatEvent event = stat_event_parse(cases[i].name, cases[i].cpu);

        g_test_message("%s", cases[i].name);
        g_assert_cmpint(event.metric, ==, cases[i].metric);
        g_assert_true(event.user == cases[i].user && event.kernel == cases[i].kernel);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perfstat/digit-grouping", test_digit_grouping);
    g_test_add_func("/perfstat/plain-rows", test_plain_rows);
    g_test_add_func("/perfstat/separated-rows", test_separated_rows);
    g_test_add_func("/perfstat/whole-cpus", test_whole_cpus);
    g_test_add_func("/perfstat/cpus-and-intervals-add-up", test_cpus_and_intervals_add_up);
    g_test_add_func("/perfstat/what-cannot-be-read-is-named", test_what_cannot_be_read_is_named);
    g_test_add_func("/perfstat/event-names", test_event_names);
    return g_test_run();
}
