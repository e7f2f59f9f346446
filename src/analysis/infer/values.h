// Runs instructions on made-up values, to find which addresses are equal, near or unrelated.
//
// Moves and address arithmetic are done as the CPU would do them. Anything else gives a hash of its
// inputs, so what is the same on every pass of a loop stays the same, and the rest scatters.
#pragma once

#include "profile/profile.h"

typedef struct {
    uint64_t bits;
    bool blurred; // it also has a part that varies, but only over a small range
} Value;

typedef struct {
    Value registers[INSN_REG_COUNT];
    uint64_t random;
} Values;

// The next of a fixed sequence, so that a report is the same every time.
uint64_t values_random(Values *values);
// Gives the registers unrelated values.
void values_forget(Values *values, RegSet registers);

// Where the instruction's load or store goes, or the address that it only computes.
Value values_address(const Values *values, const Profile *profile, SiteId site, const Insn *insn);
// What memory that nothing has stored to holds.
Value values_in_memory(Values *values, Value address);
// `operand` is what the instruction loads, or the address that it computes. Returns its result.
Value values_execute(Values *values, const Insn *insn, Value operand);
