#include "arch/x86/variant/stub_call.h"

#include <string.h>

// A stub may start with a landing pad for indirect branches, which does no work.
uint64_t stub_call_slot(const uint8_t *bytes, size_t size, uint64_t stub_addr)
{
    Insn insn;
    size_t at = 0;

    if (insn_decode(bytes, size, 64, &insn) && insn.flow == FLOW_NEXT && insn.op == OP_NONE &&
        !insn.writes && !insn.stores && !insn.stack_change)
        at = insn.length;
    if (!insn_decode(bytes + at, size - at, 64, &insn) || insn.flow != FLOW_JUMP ||
        !insn_is_pc_relative(&insn))
        return 0;
    return stub_addr + at + insn.length + (uint64_t)insn.memory.displacement;
}

// The long form of each ends in a 32-bit distance.
bool stub_call_redirect(uint8_t *bytes, const Insn *call, uint64_t call_addr, uint64_t target_addr)
{
    int64_t distance = (int64_t)(target_addr - call_addr - call->length);

    if (call->length <= sizeof(int32_t) || distance != (int32_t)distance)
        return false;
    memcpy(bytes + call->length - sizeof(int32_t), &(int32_t){ (int32_t)distance },
           sizeof(int32_t));
    return true;
}
