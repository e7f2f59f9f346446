#include "report/counted.h"

#include <math.h>

void counted_free(Counted *counted)
{
    for (LoopId id = 0; id < counted->loops->all->len; id++)
        g_clear_pointer(&counted->of_loop[id].touched, g_array_unref);
    g_free(counted->of_loop);
    g_free(counted->of_site);
    loops_free(counted->loops);
    routines_free(counted->routines);
    g_array_unref(counted->hot_loops);
    g_array_unref(counted->ledger);
    g_ptr_array_unref(counted->reconciled);
    g_free(counted);
}

bool counted_knows(const Report *report, WorkKind kind)
{
    return report->counted && (kind != WORK_FAULTS || report->profile->counting.faults_placed);
}

double counted_each(double total, double share, uint64_t executions)
{
    return share > 0 && executions ? total * share / (double)executions : NAN;
}

double counted_ipc(const Counted *counted, const CountedLoop *loop)
{
    return 1 / counted_each(counted->cycles, loop->share, loop->work.of[WORK_INSTRUCTIONS]);
}
