// Translates one fragment (arch/x86/count/code.h).
//
// The program sees its own registers, flags and stack, return addresses included. A fragment from
// changeable memory compares its code on every entry, and ends at the first store or branch.
#pragma once

#include "arch/x86/count/code.h"
#include "arch/x86/count/source.h"

enum { FRAGMENT_MAX_STEPS = 200 };

typedef struct {
    uint64_t runtime_addr;
    uint64_t return_addr; // if it ends in a call, else 0
    uint32_t code_addr;
    uint32_t lookup_end; // of the branch that admits indirect branches; 0 if they cannot find it
    uint32_t first_exit, exit_count;
    uint32_t first_form; // the number of the fragment that a path replaced, or else its own
    bool changeable;
} CountFragment;

typedef struct {
    uint64_t runtime_addr;
    uint32_t number; // for CALL_STALE
    bool findable;   // by indirect branches
    bool rewritten;  // an earlier translation of the address has gone stale
    // The addresses of the steps, if it is to follow the way that the program usually goes.
    const uint64_t *path;
    size_t path_length;
} FragmentRequest;

typedef enum {
    FRAGMENT_DONE,
    FRAGMENT_NATIVE,  // the first instruction cannot be translated: it must run where it is
    FRAGMENT_USES_GS, // it needs the segment register that holds the slots
    FRAGMENT_NO_ROOM,
} FragmentResult;

typedef struct {
    uint32_t first, last;
} StepSpan;

StepSpan count_fragment_steps(const CountCode *code, const CountFragment *fragment);
FragmentResult count_fragment_translate(CountCode *code, const CountSource *source,
                                        FragmentRequest request, CountFragment *fragment);
// Stops indirect branches from finding it.
void count_fragment_hide(CountCode *code, const CountFragment *fragment);
// Makes threads that are in it call for unskid at their next taken branch.
void count_fragment_close_gates(CountCode *code, const CountFragment *fragment);
// Sends a direct exit to translated code, or back to its stub.
void count_exit_link(CountCode *code, uint32_t exit, uint32_t code_addr);
