// Names the kernel functions that a live program's system calls and page faults spend their time
// in.
//
// The names come from /proc/kallsyms, which shows most users only zeros. Then there are none. The
// kernel's addresses never reach the Profile.
#pragma once

#include "profile/profile.h"

typedef struct KernelMeter KernelMeter;

// The names come from a file in the format of /proc/kallsyms. Reading that takes about 50 ms.
KernelMeter *kernel_meter_new(const char *symbols_path);
void kernel_meter_free(KernelMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelMeter, kernel_meter_free)

void kernel_meter_add(KernelMeter *meter, SiteId site, uint64_t kernel_addr);
// Reads the file now, if it looks as if it will be needed.
void kernel_meter_read_ahead(KernelMeter *meter);
// Adds to the Profile, unless the kernel has little of the run.
void kernel_meter_finish(KernelMeter *meter, Profile *profile);
