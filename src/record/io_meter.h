// Reads how many read and write calls the threads that are seen in system calls make, and how many
// bytes those move. The kernel counts them anyway, so this costs the program nothing.
#pragma once

#include "profile/profile.h"

typedef struct IoMeter IoMeter;

IoMeter *io_meter_new(void);
void io_meter_free(IoMeter *meter);

// Says that a sample found the thread in a system call.
void io_meter_note(IoMeter *meter, ThreadId thread);
// Reads the counts of the threads that were noted since the last time.
void io_meter_read(IoMeter *meter, const Profile *profile, uint64_t time_ns);
// Adds a row for each thread that was read at least twice.
void io_meter_finish(const IoMeter *meter, Profile *profile);
