// The thread that stays with the program until it ends: it traces it, where the plan says so, and
// passes signals and job control on.
#pragma once

#include "record/observer.h"
#include "target/launch.h"

typedef struct Supervisor Supervisor;

// `launch` is NULL for an attachment. Signals must be held. If ptrace is refused it gives the
// errno, and goes on without. Its last note is NOTE_END.
Supervisor *supervisor_start(ObserverSetup setup, Launch *launch, int *seize_errno);
// Says that perf's samples show the process to be busy, so that it should be traced if it is not.
void supervisor_note_busy(Supervisor *supervisor, pid_t pid);
// Ends an attachment early, or kills a child that was not released.
void supervisor_dismiss(Supervisor *supervisor);
// Call after NOTE_END.
void supervisor_free(Supervisor *supervisor);
