// Explains time that the kernel spent on an instruction's behalf.
#include "analysis/explain/explanation.h"
#include "analysis/explain/kernel_work.h"
#include "analysis/state/syscall.h"
#include "base/units.h"

// A finding's few samples in a function say little.
#define LEAST_NAMED_SHARE 0.05
enum { MOST_NAMED = 3 };

static void say_calls(Explanation *explanation, const KernelWork *work, const char *name)
{
    if (name && work->calls_per_second >= 1)
        explanation_say(
            explanation,
            "In all, the threads that call it here make %s %s a second, of %s on average.",
            units_count((uint64_t)work->calls_per_second).text,
            strstr(name, "read") ? "reads" : "writes", units_bytes(work->bytes_per_call).text);
}

static void say_functions(Explanation *explanation, const KernelWork *work)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (size_t i = 0; i < MIN(work->function_count, MOST_NAMED); i++)
        if (work->functions[i].share >= LEAST_NAMED_SHARE)
            g_string_append_printf(list, "%s%s() (%s)", i ? ", " : "", work->functions[i].name,
                                   units_percent(work->functions[i].share).text);
    if (list->len)
        explanation_say(explanation, "Of that time, the largest parts are in %s.", list->str);
}

void explain_syscall(Explanation *explanation)
{
    KernelWork *work = explanation->finding->kernel =
        kernel_work_of(explanation->analysis, explanation->finding);
    int64_t number = syscall_number(explanation->analysis, explanation->site);
    g_autofree char *name = syscall_name(explanation->analysis, explanation->site);

    if (name)
        explanation_say(explanation, "This is the kernel's CPU time for %s().", name);
    else if (number >= 0)
        explanation_say(explanation, "This is the kernel's CPU time for system call %d.",
                        (int)number);
    else
        explanation_say(explanation,
                        "This is the kernel's CPU time for the system calls made here.");
    say_functions(explanation, work);
    say_calls(explanation, work, name);
}

static bool faults_are_guessed(const Explanation *explanation)
{
    const GArray *flows = explanation->analysis->report->flows;

    for (guint i = 0; i < flows->len; i++)
        if (g_array_index(flows, Flow, i).culprit == explanation->site &&
            g_array_index(flows, Flow, i).kind == SAMPLE_KERNEL)
            return true;
    return false;
}

void explain_page_fault(Explanation *explanation)
{
    explanation->finding->kernel = kernel_work_of(explanation->analysis, explanation->finding);
    if (faults_are_guessed(explanation)) {
        explanation_say(explanation,
                        "The kernel runs at this access for far longer than interrupts would "
                        "explain, so it is most likely handling page faults. `perf record "
                        "--user-regs=ip,flags` would settle it.");
        return;
    }
    explanation_say(explanation,
                    "This is the kernel's time for page faults: the instruction is the first to "
                    "%s a page, which must then be found and filled.",
                    explanation->insn->stores ? "write" : "touch");
    say_functions(explanation, explanation->finding->kernel);
}
