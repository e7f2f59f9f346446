#include "arch/x86/count/source.h"

#include "arch/insn.h"

#include <Zydis/Zydis.h>

enum { MAX_LOOKAHEAD = 16 }; // instructions

#define SET_BY_INC \
    (ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF)

// A shift or a repeated comparison leaves the flags alone when its count is zero.
static bool always_overwrites(const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    ZydisAccessedFlagsMask written =
        flags->modified | flags->set_0 | flags->set_1 | flags->undefined;

    if (decoded->meta.category == ZYDIS_CATEGORY_SHIFT && !(decoded->raw.imm[0].value.u & 31))
        return false;
    return (written & SET_BY_INC) == SET_BY_INC &&
           decoded->meta.category != ZYDIS_CATEGORY_STRINGOP;
}

static bool may_expose(const ZydisDecodedInstruction *decoded)
{
    return decoded->cpu_flags->tested & SET_BY_INC ||
           decoded->meta.category == ZYDIS_CATEGORY_SYSCALL ||
           decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           decoded->meta.category == ZYDIS_CATEGORY_COND_BR ||
           decoded->meta.category == ZYDIS_CATEGORY_RET ||
           (decoded->meta.branch_type && !decoded->raw.imm[0].is_relative);
}

bool count_source_ignores_flags(const CountSource *source, uint64_t runtime_addr)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (int i = 0; i < MAX_LOOKAHEAD; i++) {
        ZydisDecodedInstruction decoded;
        uint8_t bytes[INSN_MAX_BYTES];
        bool changeable;
        size_t size = source->read(source->context, runtime_addr, bytes, sizeof bytes, &changeable);

        if (changeable ||
            ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)) ||
            may_expose(&decoded))
            return false;
        if (always_overwrites(&decoded))
            return true;
        runtime_addr +=
            decoded.length + (decoded.meta.branch_type ? decoded.raw.imm[0].value.u : 0);
    }
    return false;
}
