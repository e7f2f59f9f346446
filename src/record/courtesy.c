#include "record/courtesy.h"

#include <sched.h>

bool courtesy_begin(void)
{
    return sched_getscheduler(0) == SCHED_OTHER &&
           sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0;
}

void courtesy_end(void)
{
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
}
