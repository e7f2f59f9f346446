// Finds the registers that grow steadily from one sample to the next (profile/speeds.h).
//
// Only their rates reach the Profile, never their values.
#pragma once

#include "binary/registers.h"
#include "profile/profile.h"

typedef struct PaceMeter PaceMeter;

PaceMeter *pace_meter_new(void);
void pace_meter_free(PaceMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PaceMeter, pace_meter_free)

// Takes each thread's samples in user code, in time order. `function` may be NO_ID.
void pace_meter_add(PaceMeter *meter, ThreadId thread, FunctionId function,
                    const Registers *registers, uint64_t time_ns);
void pace_meter_finish(const PaceMeter *meter, Profile *profile);
