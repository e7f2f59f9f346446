#include "arch/x86/count/code.h"

#include "arch/x86/count/emit.h"

#define NAME "unskid"

enum { LINUX_SIGTRAP = 5, LINUX_SIG_UNBLOCK = 1, LINUX_RT_SIGPROCMASK = 14 };

static Emitter emitter_over(const CountCode *code, size_t start, size_t end)
{
    return (Emitter){ .bytes = code->arena + start,
                      .capacity = end - start,
                      .runtime_addr = code->arena_addr + start };
}

static uint32_t emit_bare(Emitter *emitter, ZydisMnemonic mnemonic)
{
    emit_request(emitter, &(ZydisEncoderRequest){ .mnemonic = mnemonic });
    return (uint32_t)emit_here(emitter);
}

static void emit_trap_routine(CountCode *code)
{
    // In the order of TrapRegisters.
    static const ZydisRegister clobbered[] = { ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX,
                                               ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RSI,
                                               ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R10,
                                               ZYDIS_REGISTER_R11 };
    const uint64_t signals = 1 << (LINUX_SIGTRAP - 1);
    Emitter *cold = &code->cold;

    code->trap.start = (uint32_t)emit_here(cold);
    for (size_t i = 0; i < G_N_ELEMENTS(clobbered); i++)
        count_emit_save(cold, offsetof(CountSlots, trap) + i * sizeof(uint64_t), clobbered[i]);
    code->trap.saved = (uint32_t)emit_here(cold);
    count_emit_set_register(cold, ZYDIS_REGISTER_RAX, LINUX_RT_SIGPROCMASK);
    count_emit_set_register(cold, ZYDIS_REGISTER_RDI, LINUX_SIG_UNBLOCK);
    count_emit_set_register(cold, ZYDIS_REGISTER_RSI, emit_here(&code->literals));
    emit_bytes(&code->literals, (const uint8_t *)&signals, sizeof signals);
    count_emit_load(cold, ZYDIS_REGISTER_RDX, offsetof(CountSlots, old_mask_addr));
    count_emit_set_register(cold, ZYDIS_REGISTER_R10, sizeof signals);
    code->trap.syscall = (uint32_t)emit_here(cold);
    code->trap.unblocked = emit_bare(cold, ZYDIS_MNEMONIC_SYSCALL);
    code->trap.end = emit_bare(cold, ZYDIS_MNEMONIC_INT3);
    emit_bare(cold, ZYDIS_MNEMONIC_UD2);
}

void count_code_init(CountCode *code, uint8_t *arena, uint32_t arena_addr)
{
    *code = (CountCode){
        .arena = arena,
        .arena_addr = arena_addr,
        .steps = g_array_new(false, false, sizeof(CountStep)),
        .exits = g_array_new(false, false, sizeof(CountExit)),
        .hot_marks = g_array_new(false, false, sizeof(CountMark)),
        .cold_marks = g_array_new(false, false, sizeof(CountMark)),
    };
    code->literals = emitter_over(code, COUNT_LITERALS, COUNT_COLD);
    code->cold = emitter_over(code, COUNT_COLD, COUNT_HOT);
    code->hot = emitter_over(code, COUNT_HOT, COUNT_ARENA_BYTES);
    g_strlcpy((char *)arena + COUNT_NAME, NAME, COUNT_LITERALS - COUNT_NAME);
    emit_trap_routine(code);
    code->miss_addr =
        count_code_stub(code, (CountMark){ .kind = MARK_ARRIVING, .saved = SAVED_R11 | SAVED_RCX });
}

void count_code_copy(CountCode *code, const CountCode *original, uint8_t *arena)
{
    Emitter *emitters[] = { &code->hot, &code->cold, &code->literals };

    *code = *original;
    code->arena = memcpy(arena, original->arena, COUNT_NAME + sizeof NAME);
    for (size_t i = 0; i < G_N_ELEMENTS(emitters); i++)
        emitters[i]->bytes = memcpy(arena + (emitters[i]->bytes - original->arena),
                                    emitters[i]->bytes, emitters[i]->size);
    code->steps = g_array_copy(original->steps);
    code->exits = g_array_copy(original->exits);
    code->hot_marks = g_array_copy(original->hot_marks);
    code->cold_marks = g_array_copy(original->cold_marks);
}

void count_code_clear(CountCode *code)
{
    g_clear_pointer(&code->steps, g_array_unref);
    g_clear_pointer(&code->exits, g_array_unref);
    g_clear_pointer(&code->hot_marks, g_array_unref);
    g_clear_pointer(&code->cold_marks, g_array_unref);
}

void count_code_watch_syscall(CountCode *code, unsigned number)
{
    ((uint32_t *)(code->arena + COUNT_SYSCALL_TABLE))[number] = true;
}

bool count_code_is_full(const CountCode *code)
{
    return code->hot.failed || code->cold.failed || code->literals.failed ||
           code->exits->len > COUNT_MAX_EXITS;
}

bool count_code_is_roomy(const CountCode *code)
{
    return code->hot.size < code->hot.capacity / 2 && code->cold.size < code->cold.capacity / 2 &&
           code->literals.size < code->literals.capacity / 2 &&
           code->exits->len < COUNT_MAX_EXITS / 2;
}

void count_code_mark(CountCode *code, CountMark mark)
{
    GArray *marks = code->hot_marks;

    mark.code_addr = (uint32_t)emit_here(&code->hot);
    if (marks->len && g_array_index(marks, CountMark, marks->len - 1).code_addr == mark.code_addr)
        g_array_index(marks, CountMark, marks->len - 1) = mark;
    else
        g_array_append_val(marks, mark);
}

uint32_t count_code_stub(CountCode *code, CountMark mark)
{
    mark.code_addr = (uint32_t)emit_here(&code->cold);
    g_array_append_val(code->cold_marks, mark);
    count_emit_set_slot(&code->cold, offsetof(CountSlots, origin), mark.code_addr);
    count_emit_jump(&code->cold, code->trap.start);
    return mark.code_addr;
}

const CountMark *count_code_find_mark(const CountCode *code, uint64_t code_addr)
{
    bool hot = code_addr >= code->hot.runtime_addr;
    const GArray *marks = hot ? code->hot_marks : code->cold_marks;
    guint low = 0, high = marks->len;

    if (code_addr >= emit_here(hot ? &code->hot : &code->cold))
        return NULL;
    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (g_array_index(marks, CountMark, middle).code_addr <= code_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(marks, CountMark, low - 1) : NULL;
}
