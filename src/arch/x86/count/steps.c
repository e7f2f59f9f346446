#include "arch/x86/count/steps.h"

#include "arch/x86/decode/touch.h"

// Most of what lies further on never runs from this start.
enum { MAX_UNGUIDED_STEPS = 64 };

static bool uses_gs(const BlockInsn *insn)
{
    return insn->decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ||
           insn->decoded.mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
}

static bool stores(const BlockInsn *insn)
{
    TouchRule rules[TOUCH_MAX_RULES];
    size_t count = touch_rules(insn, rules);

    return count && rules[count - 1].stores;
}

static bool can_lead_to(const BlockInsn *insn, uint64_t next_addr)
{
    switch (insn->kind) {
    case BLOCK_PLAIN:
    case BLOCK_CONDITIONAL:
        return next_addr == block_insn_end(insn) ||
               (fragment_is_jcc(insn) && next_addr == block_insn_target(insn));
    case BLOCK_JUMP:
    case BLOCK_CALL:
    case BLOCK_RETURN:
        return fragment_is_indirect(insn) || next_addr == block_insn_target(insn);
    default:
        return false;
    }
}

// Returns 0 where the fragment ends.
static uint64_t next_step(const FragmentSteps *steps, FragmentRequest request)
{
    const BlockInsn *last = &steps->insns[steps->count - 1];

    if (steps->changeable && (last->kind != BLOCK_PLAIN || stores(last)))
        return 0;
    if (request.path_length) {
        uint64_t next_addr = steps->count < request.path_length ? request.path[steps->count] : 0;

        return can_lead_to(last, next_addr) ? next_addr : 0;
    }
    bool goes_on = last->kind == BLOCK_PLAIN || last->kind == BLOCK_CONDITIONAL;

    return goes_on && steps->count < MAX_UNGUIDED_STEPS ? block_insn_end(last) : 0;
}

FragmentResult fragment_steps_decode(FragmentSteps *steps, const CountSource *source,
                                     FragmentRequest request)
{
    uint64_t runtime_addr = request.runtime_addr;

    steps->count = 0;
    do {
        BlockInsn *insn = &steps->insns[steps->count];
        uint8_t *bytes = steps->bytes[steps->count];
        bool changeable;
        size_t size =
            source->read(source->context, runtime_addr, bytes, INSN_MAX_BYTES, &changeable);

        if (!block_decode_insn(bytes, size, runtime_addr, insn))
            break;
        if (uses_gs(insn))
            return steps->count ? FRAGMENT_DONE : FRAGMENT_USES_GS;
        if (steps->count && changeable != steps->changeable)
            break;
        steps->changeable = changeable;
        steps->count++;
    } while ((runtime_addr = next_step(steps, request)));
    return steps->count ? FRAGMENT_DONE : FRAGMENT_NATIVE;
}
