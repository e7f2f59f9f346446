// Moves counts from an address space to the Profile, under the part of the run that it is in.
#pragma once

#include "count/space.h"

#include <sys/user.h>

SiteId harvest_site(CountSpace *space, uint32_t step);
void harvest_exit(CountSpace *space, uint32_t index, uint64_t executions);
// These take what the counters have gained since they were last harvested.
void harvest_fragment(CountSpace *space, const CountFragment *fragment);
void harvest_all(CountSpace *space);

// Counts one execution of an instruction that ran untranslated, and went on to `next_addr`.
void harvest_native(CountSpace *space, uint64_t runtime_addr, uint64_t next_addr);
// Counts a page fault, unless counting itself caused it.
void harvest_fault(CountSpace *space, uint64_t code_addr, uint64_t data_addr);

// If the thread is in the trap routine, puts it back at the stub that it came from.
void harvest_leave_trap(const CountCode *code, const CountSlots *slots,
                        struct user_regs_struct *regs);
// Takes a thread out of translated code: counts what it ran of its fragment, and turns its
// registers into the program's own. It does nothing for a thread that is outside.
void harvest_thread(CountSpace *space, const CountSlots *slots, struct user_regs_struct *regs);
