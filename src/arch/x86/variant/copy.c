// Writes one copy of a patch's ranges. Each is laid out as: the first instruction's entry, the
// body, the exits of its branches, and the other entries.
#include "arch/x86/variant/patch.h"
#include "arch/x86/variant/site.h"

#define LINE_BYTES 64
#define ENTRY_BYTES 21 // three moves to or from slots

enum { OPCODE_TRAP = 0xcc, OPCODE_JUMP = 0xe9, OPCODE_ESCAPE = 0x0f, OPCODE_JCC = 0x80 };

typedef struct {
    size_t end; // of the branch, whose last four bytes are its distance
    uint64_t target_addr;
} Fixup;

typedef struct {
    Emitter *emitter;
    const CodeRange *range;
    CopiedInsn *copied;
    GArray *marks, *fixups;
    const RangeInsn *insn; // the one being written
    BlockInsn decoded;
    int64_t lag; // of the pointer behind the next record
} CopyWriter;

static ZydisRegister pointer_of(const CopyWriter *writer)
{
    return ZYDIS_REGISTER_RAX + writer->range->pointer;
}

static ZydisRegister scratch_of(const CopyWriter *writer)
{
    return ZYDIS_REGISTER_RAX + writer->range->scratch;
}

static uint64_t mark(const CopyWriter *writer, uint64_t runtime_addr)
{
    g_array_append_vals(writer->marks, &(PatchMark){ emit_here(writer->emitter), runtime_addr }, 1);
    return emit_here(writer->emitter);
}

static void borrow_registers(const CopyWriter *writer)
{
    emit_save(writer->emitter, PATCH_SLOT(saved_pointer), pointer_of(writer));
    emit_save(writer->emitter, PATCH_SLOT(saved_scratch), scratch_of(writer));
    emit_restore(writer->emitter, pointer_of(writer), PATCH_SLOT(stream));
}

static void return_registers(const CopyWriter *writer)
{
    emit_save(writer->emitter, PATCH_SLOT(stream), pointer_of(writer));
    emit_restore(writer->emitter, pointer_of(writer), PATCH_SLOT(saved_pointer));
    emit_restore(writer->emitter, scratch_of(writer), PATCH_SLOT(saved_scratch));
}

static void jump_to(const CopyWriter *writer, uint64_t code_addr)
{
    emit_unary(writer->emitter, ZYDIS_MNEMONIC_JMP, emit_immediate((int64_t)code_addr));
}

static void leave_for(const CopyWriter *writer, uint64_t runtime_addr)
{
    mark(writer, runtime_addr);
    return_registers(writer);
    jump_to(writer, runtime_addr);
}

static void write_direct_branch(CopyWriter *writer)
{
    uint8_t condition = writer->decoded.decoded.opcode & 0xf;

    if (writer->decoded.kind == BLOCK_JUMP)
        emit_bytes(writer->emitter, (uint8_t[]){ OPCODE_JUMP, 0, 0, 0, 0 }, 5);
    else
        emit_bytes(writer->emitter,
                   (uint8_t[]){ OPCODE_ESCAPE, OPCODE_JCC | condition, 0, 0, 0, 0 }, 6);
    g_array_append_vals(writer->fixups,
                        &(Fixup){ writer->emitter->size, writer->insn->target_addr }, 1);
}

// A return or an indirect jump is copied as it is, so that the CPU predicts it as it did.
static void keep(void *context)
{
    CopyWriter *writer = context;
    BlockInsn plain = writer->decoded;

    if (writer->insn->stays) {
        leave_for(writer, writer->insn->runtime_addr);
    } else if (writer->insn->target_addr) {
        write_direct_branch(writer);
    } else {
        if (plain.kind != BLOCK_PLAIN)
            return_registers(writer);
        plain.kind = BLOCK_PLAIN;
        relocate(&(Relocator){ .spill = PATCH_SLOT(spill) }, writer->emitter, &plain);
    }
}

static void jump_to_scratch(void *context)
{
    const CopyWriter *writer = context;

    emit_save(writer->emitter, PATCH_SLOT(target), scratch_of(writer));
    return_registers(writer);
    emit_unary(writer->emitter, ZYDIS_MNEMONIC_JMP,
               emit_slot(writer->emitter, PATCH_SLOT(target), 8));
}

static bool is_jumped_to(const CodeRange *range, const RangeInsn *insn)
{
    for (int i = 0; i < (int)range->insns->len; i++) {
        if (range_insn(range->insns, i)->target_addr == insn->runtime_addr)
            return true;
    }
    return false;
}

// Changed instructions that always run together share one step of the pointer.
static bool leads_to_a_change(const CodeRange *range, const RangeInsn *insn)
{
    const RangeInsn *last = range_insn(range->insns, (int)range->insns->len - 1);

    while (insn < last && insn->facts.flow == FLOW_NEXT && !insn->stays &&
           !is_jumped_to(range, insn + 1)) {
        if ((++insn)->changed)
            return true;
    }
    return false;
}

static void write_insn(CopyWriter *writer, const Patch *patch, Pass pass, const RangeInsn *insn)
{
    writer->insn = insn;
    block_decode_insn(insn->bytes, insn->facts.length, insn->runtime_addr, &writer->decoded);
    if (!insn->changed) {
        keep(writer);
        return;
    }
    Insn facts = insn->facts;

    // No variant need wait for what a loop never changes.
    facts.reads &= writer->range->varying;
    facts.address_reads &= writer->range->varying;
    int64_t lag = writer->lag,
            step = leads_to_a_change(writer->range, insn) ? 0 : lag + patch->stride;

    variant_emit(patch->kind, pass,
                 &(VariantSite){ writer->emitter, &writer->decoded, facts, pointer_of(writer),
                                 scratch_of(writer), patch->stride, lag, step,
                                 patch->awaited & ~regset_of(writer->range->pointer) &
                                     ~regset_of(writer->range->scratch),
                                 keep, jump_to_scratch, writer });
    writer->lag += patch->stride - step;
}

static void resolve(const CopyWriter *writer, const Fixup *fixup)
{
    Emitter *emitter = writer->emitter;
    int index = range_find(writer->range->insns, fixup->target_addr);
    uint64_t code_addr = index < 0 ? emit_here(emitter) : writer->copied[index].body_addr;
    uint32_t distance = (uint32_t)(code_addr - emitter->runtime_addr - fixup->end);

    if (index < 0)
        leave_for(writer, fixup->target_addr);
    if (!emitter->failed)
        memcpy(emitter->bytes + fixup->end - sizeof distance, &distance, sizeof distance);
}

// The body starts at the same place in a cache line as the original.
static void write_range(CopyWriter *writer, const Patch *patch, Pass pass)
{
    const CodeRange *range = writer->range;
    Emitter *emitter = writer->emitter;

    while (!emitter->failed && (emit_here(emitter) + ENTRY_BYTES - range->start) % LINE_BYTES)
        emit_bytes(emitter, &(uint8_t){ OPCODE_TRAP }, 1);
    writer->copied[0].entry_addr = mark(writer, range->start);
    borrow_registers(writer);
    for (int i = 0; i < (int)range->insns->len; i++) {
        writer->copied[i].body_addr = mark(writer, range_insn(range->insns, i)->runtime_addr);
        writer->copied[i].lag = writer->lag;
        write_insn(writer, patch, pass, range_insn(range->insns, i));
    }
    leave_for(writer, range->end);
    for (guint i = 0; i < writer->fixups->len; i++)
        resolve(writer, &g_array_index(writer->fixups, Fixup, i));
    for (int i = 1; i < (int)range->insns->len; i++) {
        writer->copied[i].entry_addr = mark(writer, range_insn(range->insns, i)->runtime_addr);
        borrow_registers(writer);
        if (writer->copied[i].lag)
            emit_binary(emitter, ZYDIS_MNEMONIC_LEA, emit_register(pointer_of(writer)),
                        emit_memory(pointer_of(writer), -writer->copied[i].lag, 8));
        jump_to(writer, writer->copied[i].body_addr);
    }
}

PatchCopy *patch_copy(const Patch *patch, Pass pass, uint64_t runtime_addr, size_t capacity,
                      uint64_t slots_addr)
{
    Emitter emitter = { g_malloc(capacity), 0, capacity, runtime_addr, slots_addr, false };
    PatchCopy *copy = g_new(PatchCopy, 1);

    copy->runtime_addr = runtime_addr;
    copy->marks = g_array_new(false, false, sizeof(PatchMark));
    copy->insns = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < patch->ranges->len; i++) {
        const CodeRange *range = patch->ranges->pdata[i];
        g_autoptr(GArray) fixups = g_array_new(false, false, sizeof(Fixup));
        CopyWriter writer = { .emitter = &emitter,
                              .range = range,
                              .copied = g_new0(CopiedInsn, range->insns->len),
                              .marks = copy->marks,
                              .fixups = fixups };

        g_ptr_array_add(copy->insns, writer.copied);
        write_range(&writer, patch, pass);
    }
    copy->code = g_byte_array_new_take(emitter.bytes, emitter.size);
    if (emitter.failed)
        g_clear_pointer(&copy, patch_copy_free);
    return copy;
}

void patch_copy_free(PatchCopy *copy)
{
    g_byte_array_unref(copy->code);
    g_array_unref(copy->marks);
    g_ptr_array_unref(copy->insns);
    g_free(copy);
}
