#include "arch/x86/variant/range.h"

#include "arch/x86/decode/block.h"
#include "arch/x86/decode/registers.h"
#include "base/compare.h"

#define MAX_LOOP_INSNS 256 // a longer loop hardly notices the cost of entering a patch
#define NEIGHBOURS 6       // either way; more seldom leave two registers free
#define ROOMY_BYTES 16     // room for three jumps

typedef struct {
    int first, last;
} CodeSpan;

typedef struct {
    const GArray *code;
    uint64_t low_addr, high_addr;
} Bounds;

// Of the conditional branches, only jcc has a form that reaches far.
static bool must_stay(const BlockInsn *insn)
{
    const uint8_t first_loop_opcode = 0xe0;

    return insn->kind == BLOCK_CALL || insn->kind == BLOCK_SYSCALL || insn->kind == BLOCK_XBEGIN ||
           (insn->kind == BLOCK_CONDITIONAL && insn->decoded.opcode >= first_loop_opcode);
}

GArray *range_decode(const uint8_t *bytes, size_t size, uint64_t runtime_addr)
{
    GArray *code = g_array_new(false, false, sizeof(RangeInsn));
    BlockInsn decoded;

    for (size_t at = 0; block_decode_insn(bytes + at, size - at, runtime_addr + at, &decoded);
         at += decoded.decoded.length) {
        RangeInsn insn = { .runtime_addr = runtime_addr + at,
                           .target_addr = block_insn_target(&decoded) };

        insn_decode(bytes + at, size - at, 64, &insn.facts);
        insn.stays = must_stay(&decoded) || insn.facts.flow == FLOW_STOP;
        memcpy(insn.bytes, bytes + at, decoded.decoded.length);
        g_array_append_val(code, insn);
    }
    return code;
}

static int by_address(const void *key, const void *element)
{
    uint64_t wanted = *(const uint64_t *)key, found = ((const RangeInsn *)element)->runtime_addr;

    return compare_ids(wanted, found);
}

int range_find(const GArray *insns, uint64_t runtime_addr)
{
    const RangeInsn *found =
        insns->len ? bsearch(&runtime_addr, insns->data, insns->len, sizeof *found, by_address)
                   : NULL;

    return found ? (int)(found - range_insn(insns, 0)) : -1;
}

// It looks along one path. The check of the final state catches what that misses.
bool range_flags_used(const GArray *code, int index)
{
    RegSet flags = range_insn(code, index)->facts.writes &
                   (regset_of(INSN_REG_CARRY) | regset_of(INSN_REG_FLAGS));

    while (flags && ++index < (int)code->len) {
        const Insn *facts = &range_insn(code, index)->facts;

        if (facts->reads & flags)
            return true;
        flags &= facts->flow <= FLOW_CONDITIONAL ? ~facts->writes : 0;
    }
    return false;
}

static RegSet free_registers(const GArray *code, CodeSpan span)
{
    RegSet free = (RegSet)0xffff << INSN_REG_GPR & ~regset_of(INSN_REG_RSP);

    for (int i = span.first; i <= span.last; i++) {
        const Insn *facts = &range_insn(code, i)->facts;

        free &= ~(facts->reads | facts->address_reads | facts->writes);
    }
    return free;
}

static uint64_t end_of(const GArray *code, int index)
{
    return range_insn(code, index)->runtime_addr + range_insn(code, index)->facts.length;
}

static bool is_possible(const Bounds *bounds, CodeSpan span)
{
    return span.first >= 0 && span.last < (int)bounds->code->len &&
           span.last - span.first < MAX_LOOP_INSNS &&
           range_insn(bounds->code, span.first)->runtime_addr >= bounds->low_addr &&
           end_of(bounds->code, span.last) <= bounds->high_addr &&
           __builtin_popcountll(free_registers(bounds->code, span)) >= 2;
}

static int jump_target(const GArray *code, int index)
{
    const RangeInsn *insn = range_insn(code, index);

    return insn->target_addr && insn->facts.flow != FLOW_CALL ? range_find(code, insn->target_addr)
                                                              : -1;
}

static bool all_can_move(const GArray *code, CodeSpan span)
{
    for (int i = span.first; i <= span.last; i++) {
        if (range_insn(code, i)->stays)
            return false;
    }
    return true;
}

// The widest run of adjacent code that can move and that ends in a jump back to its start. It need
// not be a whole loop: a path with a call, or one placed far away, stays behind. The code may start
// before the target of its last branch, so other branches are followed back too.
static CodeSpan widest_movable_cycle(const Bounds *bounds, int index)
{
    const GArray *code = bounds->code;
    CodeSpan best = { 0, -1 };

    for (int last = index; last < MIN(index + MAX_LOOP_INSNS, (int)code->len); last++) {
        int first = jump_target(code, last);

        for (int i = last; first >= 0 && i >= first; i--) {
            CodeSpan span = { jump_target(code, i), last };

            if (span.first > first || !is_possible(bounds, span) || !all_can_move(code, span))
                continue;
            first = span.first;
            if (first <= index && span.last - span.first > best.last - best.first)
                best = span;
        }
    }
    return best;
}

static bool falls_through(const RangeInsn *insn)
{
    return insn->facts.flow <= FLOW_CONDITIONAL && !insn->stays;
}

// Code that does not run with the instruction is taken only to make room for a jump.
static bool is_worth_adding(const GArray *code, CodeSpan span, int added)
{
    bool cramped =
        end_of(code, span.last) - range_insn(code, span.first)->runtime_addr < ROOMY_BYTES;
    const RangeInsn *earlier = range_insn(code, added < span.first ? added : span.last);

    return cramped || (!range_insn(code, added)->stays && falls_through(earlier));
}

static CodeSpan neighbours(const Bounds *bounds, int index)
{
    CodeSpan span = { index, index };

    for (int i = 0; i < NEIGHBOURS; i++) {
        if (is_possible(bounds, (CodeSpan){ span.first - 1, span.last }) &&
            is_worth_adding(bounds->code, span, span.first - 1))
            span.first--;
        if (is_possible(bounds, (CodeSpan){ span.first, span.last + 1 }) &&
            is_worth_adding(bounds->code, span, span.last + 1))
            span.last++;
    }
    return span;
}

static void mark_exposed(const GArray *code, CodeSpan span, CodeRange *range)
{
    for (int i = 0; i < (int)code->len; i++) {
        const RangeInsn *insn = range_insn(code, i);
        bool inside = i >= span.first && i <= span.last;
        int target = inside && !insn->stays ? -1 : range_find(range->insns, insn->target_addr);

        if (target >= 0)
            range_insn(range->insns, target)->exposed = true;
        if (inside && i < span.last && !falls_through(insn))
            range_insn(range->insns, i + 1 - span.first)->exposed = true;
    }
}

// An instruction that names ah and its like cannot name r8 to r15, so low registers come first.
CodeRange *range_choose(const GArray *code, int index, uint64_t low_addr, uint64_t high_addr)
{
    Bounds bounds = { code, low_addr, high_addr };
    CodeSpan loop = widest_movable_cycle(&bounds, index);
    CodeSpan span = loop.last >= 0 ? loop : neighbours(&bounds, index);

    if (!is_possible(&bounds, span))
        return NULL;
    RegSet free = free_registers(code, span);
    CodeRange *range = g_new(CodeRange, 1);

    *range = (CodeRange){
        .insns = g_array_new(false, false, sizeof(RangeInsn)),
        .start = range_insn(code, span.first)->runtime_addr,
        .end = end_of(code, span.last),
        .scratch = (uint8_t)__builtin_ctzll(free),
        .pointer = (uint8_t)__builtin_ctzll(free & (free - 1)),
        .is_loop = loop.last >= 0,
    };
    g_array_append_vals(range->insns, range_insn(code, span.first),
                        (guint)(span.last - span.first + 1));
    range->varying = range->is_loop ? 0 : ~(RegSet)0;
    for (int i = span.first; i <= span.last; i++)
        range->varying |= range_insn(code, i)->facts.writes;
    mark_exposed(code, span, range);
    return range;
}

void range_free(CodeRange *range)
{
    g_array_unref(range->insns);
    g_free(range);
}
