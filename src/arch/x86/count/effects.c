#include "arch/x86/count/effects.h"

#include "arch/x86/decode/touch.h"

Effects effects_of(const uint8_t *bytes, size_t size)
{
    TouchRule rules[TOUCH_MAX_RULES];
    ZydisDecoder decoder;
    BlockInsn insn = { .bytes = bytes };

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!size ||
        ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn.decoded, insn.operands)))
        return (Effects){ 0 };

    ZydisInstructionCategory category = insn.decoded.meta.category;
    Effects effects = { .conditional = category == ZYDIS_CATEGORY_COND_BR,
                        .syscall = category == ZYDIS_CATEGORY_SYSCALL ||
                                   (insn.decoded.mnemonic == ZYDIS_MNEMONIC_INT &&
                                    insn.operands[0].imm.value.u == 0x80) };
    effects.branch = effects.conditional || category == ZYDIS_CATEGORY_UNCOND_BR ||
                     category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET;
    for (size_t i = touch_rules(&insn, rules); i--;) {
        effects.loads += rules[i].loads;
        effects.stores += rules[i].stores;
        effects.bulk |= rules[i].form == TOUCH_STRING || rules[i].form == TOUCH_LANES;
    }
    return effects;
}
