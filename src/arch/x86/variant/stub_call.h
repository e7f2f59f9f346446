// Calls that go through a stub of the procedure linkage table (PLT).
#pragma once

#include "arch/insn.h"

// Enough for a stub's first two instructions.
#define STUB_CALL_BYTES 16

// The address of the pointer that the stub at `stub_addr` jumps through; 0 if the bytes are no
// stub.
uint64_t stub_call_slot(const uint8_t *bytes, size_t size, uint64_t stub_addr);
// Makes a direct call or jump lead to `target_addr`. False if that is out of its reach.
bool stub_call_redirect(uint8_t *bytes, const Insn *call, uint64_t call_addr, uint64_t target_addr);
