#include "arch/x86/translate/logged.h"

#include "arch/x86/translate/relocate.h"

#include <glib.h>

#define NO_WORD UINT8_MAX
// The most that one instruction saves: a gather's base, index and mask.
#define MAX_STEP_WORDS 16

typedef struct {
    Emitter *emitter;
    size_t code_start;
    LogShape shape;
    size_t touch_count;
    LoggedStep steps[BLOCK_MAX_INSNS];
    LoggedTouch touches[BLOCK_MAX_INSNS * TOUCH_MAX_RULES];
} BlockBuilder;

static void leave(Emitter *emitter, bool taken)
{
    emit_set_slot(emitter, offsetof(LogSlots, taken), taken);
    emit_unary(emitter, ZYDIS_MNEMONIC_JMP, emit_slot(emitter, offsetof(LogSlots, dispatcher), 8));
}

static void leave_to_fixed(G_GNUC_UNUSED void *context, Emitter *emitter, uint64_t runtime_addr,
                           bool taken)
{
    emit_set_slot(emitter, offsetof(LogSlots, next_addr), runtime_addr);
    leave(emitter, taken);
}

static void leave_to_computed(G_GNUC_UNUSED void *context, Emitter *emitter)
{
    leave(emitter, true);
}

static const Relocator relocator = {
    .to_fixed = leave_to_fixed,
    .to_computed = leave_to_computed,
    .target = offsetof(LogSlots, next_addr),
    .spill = offsetof(LogSlots, spill),
};

static Slot slot_of(uint8_t word)
{
    return offsetof(LogSlots, words) + word * sizeof(uint64_t);
}

static uint8_t take_words(BlockBuilder *builder, unsigned count)
{
    uint8_t first = builder->shape.word_count;

    g_assert(first < LOG_MAX_WORDS && first + count <= LOG_MAX_WORDS);
    builder->shape.word_count = (uint8_t)(first + count);
    return first;
}

static uint8_t log_register(BlockBuilder *builder, ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_NONE)
        return NO_WORD;
    uint8_t word =
        take_words(builder, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 64u);

    emit_save(builder->emitter, slot_of(word), reg);
    return word;
}

static void log_before(BlockBuilder *builder, const TouchRule *rule)
{
    LoggedTouch *touch = &builder->touches[builder->touch_count++];

    *touch = (LoggedTouch){ .rule = *rule, .count_left_word = NO_WORD };
    touch->base_word = log_register(builder, rule->base);
    touch->index_word = log_register(builder, rule->index);
    touch->extra_word = log_register(builder, rule->extra);
    if (rule->form == TOUCH_STRING) {
        touch->count_left_word = take_words(builder, 1);
        emit_set_slot(builder->emitter, slot_of(touch->count_left_word), 0);
    }
}

static void log_after(BlockBuilder *builder, const LoggedTouch *touch)
{
    if (touch->count_left_word != NO_WORD)
        emit_save(builder->emitter, slot_of(touch->count_left_word), touch->rule.extra);
}

// These are the classes that can raise a SIMD floating-point exception.
static bool sets_mxcsr_flags(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_SSE2:
    case ZYDIS_EXCEPTION_CLASS_SSE3:
    case ZYDIS_EXCEPTION_CLASS_AVX2:
    case ZYDIS_EXCEPTION_CLASS_AVX3:
    case ZYDIS_EXCEPTION_CLASS_AVX11:
    case ZYDIS_EXCEPTION_CLASS_E2:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E11:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return true;
    default:
        return false;
    }
}

static uint8_t log_mxcsr(BlockBuilder *builder)
{
    Emitter *emitter = builder->emitter;
    uint8_t word = take_words(builder, 1);

    builder->shape.mxcsr_words |= UINT64_C(1) << word;
    emit_unary(emitter, ZYDIS_MNEMONIC_STMXCSR, emit_slot(emitter, slot_of(word), 4));
    emit_unary(emitter, ZYDIS_MNEMONIC_LDMXCSR,
               emit_slot(emitter, offsetof(LogSlots, quiet_mxcsr), 4));
    return word;
}

static bool sees_mxcsr(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_STMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
    case ZYDIS_MNEMONIC_VSTMXCSR:
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        return true;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
               decoded->meta.category == ZYDIS_CATEGORY_XSAVEOPT;
    }
}

static uint8_t flags_of(const BlockInsn *insn)
{
    const ZydisDecodedInstruction *decoded = &insn->decoded;

    if (insn->kind == BLOCK_SYSCALL)
        return LOG_SYSCALL;
    if (sees_mxcsr(decoded))
        return LOG_SEES_MXCSR;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PAUSE)
        return LOG_PAUSES;
    return decoded->attributes & ZYDIS_ATTRIB_HAS_REP ? LOG_WHOLE_COUNT : 0;
}

// A conditional rep also stands alone, so that the direction flag after the block is its own.
static bool stands_alone(const BlockInsn *insn)
{
    return flags_of(insn) & ~LOG_PAUSES ||
           insn->decoded.attributes & (ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

static void add_step(BlockBuilder *builder, const BlockInsn *insn, uint64_t block_addr)
{
    TouchRule rules[TOUCH_MAX_RULES];
    LoggedStep step = {
        .offset = (uint16_t)(insn->runtime_addr - block_addr),
        .length = insn->decoded.length,
        .first_touch = (uint8_t)builder->touch_count,
        .touch_count = (uint8_t)touch_rules(insn, rules),
    };

    for (size_t i = 0; i < step.touch_count; i++)
        log_before(builder, &rules[i]);
    if (insn->kind != BLOCK_SYSCALL)
        relocate(&relocator, builder->emitter, insn);
    for (size_t i = 0; i < step.touch_count; i++)
        log_after(builder, &builder->touches[step.first_touch + i]);
    step.mxcsr_word = sets_mxcsr_flags(&insn->decoded) ? log_mxcsr(builder) : NO_WORD;
    step.code_end = (uint16_t)(builder->emitter->size - builder->code_start);
    builder->shape.flags |= flags_of(insn);
    builder->steps[builder->shape.step_count++] = step;
}

// Translates as much of the block as one record of the log can hold. Returns the last instruction.
static const BlockInsn *add_steps(BlockBuilder *builder, const Block *block)
{
    const BlockInsn *insn = block->insns, *last = insn + block->count - 1;

    add_step(builder, insn, block->insns[0].runtime_addr);
    while (insn < last && !stands_alone(insn) && !stands_alone(insn + 1) &&
           builder->shape.word_count + MAX_STEP_WORDS <= LOG_MAX_WORDS)
        add_step(builder, ++insn, block->insns[0].runtime_addr);
    if (insn->kind == BLOCK_PLAIN || insn->kind == BLOCK_SYSCALL)
        leave_to_fixed(NULL, builder->emitter, block_insn_end(insn), false);
    return insn;
}

static LoggedBlock *finish(const BlockBuilder *builder, const BlockInsn *first,
                           const BlockInsn *last)
{
    LoggedBlock *block = g_new(LoggedBlock, 1);
    uint16_t size = (uint16_t)(block_insn_end(last) - first->runtime_addr);
    bool goes_on = last->kind != BLOCK_JUMP && last->kind != BLOCK_RETURN;

    *block = (LoggedBlock){
        .runtime_addr = first->runtime_addr,
        .successors = { goes_on ? block_insn_end(last) : 0, block_insn_target(last) },
        .shape = builder->shape,
        .size = size,
        .bytes = g_memdup2(first->bytes, size),
        .steps = g_memdup2(builder->steps, builder->shape.step_count * sizeof(LoggedStep)),
        .touches = g_memdup2(builder->touches, builder->touch_count * sizeof(LoggedTouch)),
    };
    return block;
}

LoggedBlock *logged_block_new(const uint8_t *bytes, size_t size, uint64_t runtime_addr,
                              Emitter *emitter)
{
    Emitter attempt = *emitter;
    BlockBuilder builder = { .emitter = &attempt, .code_start = emitter->size };
    Block block;

    if (!block_decode(bytes, size, runtime_addr, &block))
        return NULL;
    const BlockInsn *last = add_steps(&builder, &block);
    if (attempt.failed)
        return NULL;
    *emitter = attempt;
    return finish(&builder, block.insns, last);
}

void logged_block_free(LoggedBlock *block)
{
    g_free(block->bytes);
    g_free(block->steps);
    g_free(block->touches);
    g_free(block);
}

static const uint64_t *word_at(const LoggedRun *run, uint8_t word)
{
    return word == NO_WORD ? NULL : &run->words[word];
}

size_t logged_ranges(const LoggedTouch *touch, const LoggedRun *run,
                     TouchRange ranges[TOUCH_MAX_LANES])
{
    TouchValues values = {
        .fs_base = run->fs_base,
        .gs_base = run->gs_base,
        .base = word_at(run, touch->base_word),
        .index = word_at(run, touch->index_word),
        .extra = word_at(run, touch->extra_word),
        .count_left = touch->count_left_word == NO_WORD ? 0 : run->words[touch->count_left_word],
        .backwards = run->backwards,
    };

    return touch_ranges(&touch->rule, &values, ranges);
}

// With denormals-are-zero the CPU raises no flag for an operand, but flush-to-zero still raises
// underflow for a result.
bool logged_denormal(const LoggedStep *step, const LoggedRun *run)
{
    uint64_t mxcsr = step->mxcsr_word == NO_WORD ? 0 : run->words[step->mxcsr_word];

    return mxcsr & MXCSR_DENORMAL_OPERAND ||
           (mxcsr & MXCSR_UNDERFLOW && !(mxcsr & MXCSR_FLUSH_TO_ZERO));
}
