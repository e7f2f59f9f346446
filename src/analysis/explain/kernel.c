// Explains time that the kernel spent on an instruction's behalf.
#include "analysis/explain/explanation.h"
#include "analysis/state/syscall.h"

void explain_syscall(Explanation *explanation)
{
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
}
