#include "arch/x86/variant/linear.h"

#include "arch/x86/translate/relocate.h"
#include "arch/x86/variant/site.h"

LinearStep linear_step_setting(unsigned reg, uint64_t value)
{
    LinearStep step = { 0 };

    emit_set_register(&(Emitter){ .bytes = step.bytes, .capacity = sizeof step.bytes },
                      ZYDIS_REGISTER_RAX + reg - INSN_REG_GPR, value);
    return step;
}

static void write_step(Emitter *emitter, const LinearStep *step)
{
    BlockInsn insn;

    if (!block_decode_insn(step->bytes, sizeof step->bytes, step->runtime_addr, &insn) ||
        !relocate_straight(PATCH_SLOT(spill), emitter, &insn))
        emitter->failed = true;
}

GByteArray *linear_trace_write(const LinearTrace *trace, uint64_t runtime_addr, size_t capacity,
                               uint64_t slots_addr)
{
    Emitter emitter = { g_malloc(capacity), 0, capacity, runtime_addr, slots_addr, false };
    const CodeRange *range = trace->last_range;

    emit_set_slot(&emitter, PATCH_SLOT(stream), trace->stream_addr);
    for (guint i = 0; i < trace->steps->len && !emitter.failed; i++)
        write_step(&emitter, &g_array_index(trace->steps, LinearStep, i));
    if (range) {
        emit_restore(&emitter, ZYDIS_REGISTER_RAX + range->pointer, PATCH_SLOT(saved_pointer));
        emit_restore(&emitter, ZYDIS_REGISTER_RAX + range->scratch, PATCH_SLOT(saved_scratch));
    }
    emit_unary(&emitter, ZYDIS_MNEMONIC_JMP, emit_slot(&emitter, PATCH_SLOT(target), 8));
    g_autoptr(GByteArray) code = g_byte_array_new_take(emitter.bytes, emitter.size);

    return emitter.failed ? NULL : g_steal_pointer(&code);
}
