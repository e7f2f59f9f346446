#include "arch/x86/variant/patch.h"

#include "arch/x86/decode/registers.h"

#define LINE_BYTES 64

// What the patch's own instructions take of a core that is busy with other work.
#define EXECUTION_CYCLES 0.5     // a load from the stream, and an add or two
#define STREAM_BYTES_A_CYCLE 32. // from the second-level cache
#define ENTRY_CYCLES 4.          // two taken jumps, and borrowing two registers

enum { OPCODE_TRAP = 0xcc, OPCODE_JUMP = 0xe9, OPCODE_SHORT_JUMP = 0xeb };
enum { JUMP_BYTES = 5, SHORT_JUMP_BYTES = 2 };

Patch *patch_new(VariantKind kind)
{
    Patch *patch = g_new(Patch, 1);

    *patch = (Patch){ kind, .ranges = g_ptr_array_new_with_free_func((GDestroyNotify)range_free) };
    return patch;
}

void patch_free(Patch *patch)
{
    g_ptr_array_unref(patch->ranges);
    g_free(patch);
}

CodeRange *patch_range_at(const Patch *patch, uint64_t runtime_addr)
{
    for (guint i = 0; i < patch->ranges->len; i++) {
        CodeRange *range = patch->ranges->pdata[i];

        if (runtime_addr >= range->start && runtime_addr < range->end)
            return range;
    }
    return NULL;
}

static CodeRange *add_range(Patch *patch, const GArray *code, int index)
{
    uint64_t runtime_addr = range_insn(code, index)->runtime_addr;
    uint64_t low_addr = 0, high_addr = UINT64_MAX;

    for (guint i = 0; i < patch->ranges->len; i++) {
        const CodeRange *other = patch->ranges->pdata[i];

        if (other->start > runtime_addr)
            high_addr = MIN(high_addr, other->start);
        else
            low_addr = MAX(low_addr, other->end);
    }
    CodeRange *range = range_choose(code, index, low_addr, high_addr);

    if (range)
        g_ptr_array_add(patch->ranges, range);
    return range;
}

static unsigned record_bytes(const Patch *patch, const RangeInsn *insn)
{
    return variant_record_bytes(patch->kind, insn->bytes, insn->facts.length);
}

static void change(Patch *patch, RangeInsn *insn)
{
    insn->changed = true;
    patch->stride = MAX(patch->stride, record_bytes(patch, insn));
}

PatchResult patch_add(Patch *patch, const GArray *code, uint64_t runtime_addr)
{
    int index = range_find(code, runtime_addr);

    if (index < 0 || !record_bytes(patch, range_insn(code, index)))
        return PATCH_UNSUITED;
    if (variant_drops_flags(patch->kind) && range_flags_used(code, index))
        return PATCH_FLAGS_USED;
    CodeRange *range = patch_range_at(patch, runtime_addr) ?: add_range(patch, code, index);

    if (!range || (index = range_find(range->insns, runtime_addr)) < 0)
        return PATCH_NO_ROOM;
    change(patch, range_insn(range->insns, index));
    return PATCH_ADDED;
}

static bool reads_near(const Insn *facts, const InsnMemory *memory)
{
    return facts->has_memory && facts->loads && !facts->stores &&
           facts->memory.base == memory->base && memory->base != INSN_REG_RIP &&
           facts->memory.index == memory->index && facts->memory.scale == memory->scale &&
           ABS(facts->memory.displacement - memory->displacement) < LINE_BYTES;
}

// Follows every path within the range for as long as the address's registers keep their values.
static void change_same_line(Patch *patch, const CodeRange *range, int index, const Insn *load,
                             bool *seen)
{
    for (; index >= 0 && index < (int)range->insns->len && !seen[index]; index++) {
        RangeInsn *insn = range_insn(range->insns, index);

        seen[index] = true;
        if (reads_near(&insn->facts, &load->memory) && record_bytes(patch, insn))
            change(patch, insn);
        if (insn->facts.writes & load->address_reads)
            return;
        change_same_line(patch, range, range_find(range->insns, insn->target_addr), load, seen);
        if (insn->facts.flow > FLOW_CONDITIONAL)
            return;
    }
}

void patch_add_same_line(Patch *patch)
{
    for (guint i = 0; i < patch->ranges->len; i++) {
        const CodeRange *range = patch->ranges->pdata[i];

        for (int n = 0; n < (int)range->insns->len; n++) {
            const RangeInsn *insn = range_insn(range->insns, n);
            g_autofree bool *seen = g_new0(bool, range->insns->len);

            if (insn->changed && insn->facts.loads)
                change_same_line(patch, range, n, &insn->facts, seen);
        }
    }
}

static bool is_barrier(const RangeInsn *insn)
{
    return insn->stays || insn->exposed || insn->entered;
}

// The bytes from this instruction on that a jump may cover.
static size_t room_at(const CodeRange *range, int index)
{
    int end = index + 1;

    while (end < (int)range->insns->len && !is_barrier(range_insn(range->insns, end)))
        end++;
    return (end < (int)range->insns->len ? range_insn(range->insns, end)->runtime_addr
                                         : range->end) -
           range_insn(range->insns, index)->runtime_addr;
}

static void mark_taken(const CodeRange *range, bool *taken)
{
    for (int i = 0; i < (int)range->insns->len; i++) {
        const RangeInsn *insn = range_insn(range->insns, i);
        size_t jump = room_at(range, i) >= JUMP_BYTES ? JUMP_BYTES : SHORT_JUMP_BYTES;
        size_t size = insn->stays ? insn->facts.length : insn->entered ? jump : insn->exposed;

        memset(taken + (insn->runtime_addr - range->start), true, MIN(size, room_at(range, i)));
    }
}

// Takes dead bytes for a whole jump, within reach of a short one. Returns their offset, or -1.
static int take_island(bool *taken, int size, int from)
{
    for (int at = MAX(from + INT8_MIN, 0); at <= MIN(from + INT8_MAX, size - JUMP_BYTES); at++) {
        if (!memchr(taken + at, true, JUMP_BYTES)) {
            memset(taken + at, true, JUMP_BYTES);
            return at;
        }
    }
    return -1;
}

// Returns the index of an entry that has no room for a jump, or -1. `copied` may be NULL.
static int plant_jumps(const CodeRange *range, const CopiedInsn *copied, uint8_t *bytes)
{
    g_autofree bool *taken = g_new0(bool, range->end - range->start);

    mark_taken(range, taken);
    for (int i = 0; i < (int)range->insns->len; i++) {
        const RangeInsn *insn = range_insn(range->insns, i);
        int at = (int)(insn->runtime_addr - range->start), from = at + SHORT_JUMP_BYTES;

        if (!insn->entered || insn->stays)
            continue;
        if (room_at(range, i) < JUMP_BYTES) {
            at = take_island(taken, (int)(range->end - range->start), from);
            if (at < 0 || room_at(range, i) < SHORT_JUMP_BYTES)
                return i;
            memcpy(bytes + from - SHORT_JUMP_BYTES,
                   (uint8_t[]){ OPCODE_SHORT_JUMP, (uint8_t)(at - from) }, SHORT_JUMP_BYTES);
        }
        uint64_t distance =
            (copied ? copied[i].entry_addr : 0) - range->start - (uint64_t)at - JUMP_BYTES;

        bytes[at] = OPCODE_JUMP;
        memcpy(bytes + at + 1, &(uint32_t){ (uint32_t)distance }, sizeof(uint32_t));
    }
    return -1;
}

// An instruction that cannot be entered runs in its own place, and leads to other entries.
static void leave_in_place(CodeRange *range, int index)
{
    RangeInsn *insn = range_insn(range->insns, index);
    int target = range_find(range->insns, insn->target_addr);

    insn->stays = true;
    insn->changed = false;
    if (index + 1 < (int)range->insns->len)
        insn[1].exposed = true;
    if (target >= 0)
        range_insn(range->insns, target)->exposed = true;
}

bool patch_add_entry(Patch *patch, uint64_t runtime_addr)
{
    CodeRange *range = patch_range_at(patch, runtime_addr);
    int index = range ? range_find(range->insns, runtime_addr) : -1;

    if (index < 0 || range_insn(range->insns, index)->entered ||
        range_insn(range->insns, index)->stays)
        return false;
    g_autofree uint8_t *trial = g_malloc(range->end - range->start);

    range_insn(range->insns, index)->entered = true;
    while ((index = plant_jumps(range, NULL, trial)) >= 0)
        leave_in_place(range, index);
    return true;
}

const RangeInsn *patch_insn_at(const Patch *patch, uint64_t runtime_addr)
{
    const CodeRange *range = patch_range_at(patch, runtime_addr);
    int index = range ? range_find(range->insns, runtime_addr) : -1;

    return index >= 0 ? range_insn(range->insns, index) : NULL;
}

static unsigned changes_in(const CodeRange *range)
{
    unsigned count = 0;

    for (int i = 0; i < (int)range->insns->len; i++)
        count += range_insn(range->insns, i)->changed;
    return count;
}

bool patch_has_changes(const Patch *patch)
{
    for (guint i = 0; i < patch->ranges->len; i++) {
        if (changes_in(patch->ranges->pdata[i]))
            return true;
    }
    return false;
}

// The first range holds the copy with the most blame. A whole loop is seldom entered.
double patch_own_cycles(const Patch *patch)
{
    const CodeRange *range = patch->ranges->pdata[0];

    return EXECUTION_CYCLES + patch->stride / STREAM_BYTES_A_CYCLE +
           (range->is_loop ? 0 : ENTRY_CYCLES / MAX(changes_in(range), 1));
}

void patch_image(const Patch *patch, const PatchCopy *copy, guint range, uint8_t *bytes)
{
    const CodeRange *moved = patch->ranges->pdata[range];

    memset(bytes, OPCODE_TRAP, moved->end - moved->start);
    for (int i = 0; i < (int)moved->insns->len; i++) {
        const RangeInsn *insn = range_insn(moved->insns, i);

        if (!copy || insn->stays)
            memcpy(bytes + (insn->runtime_addr - moved->start), insn->bytes, insn->facts.length);
    }
    if (copy)
        plant_jumps(moved, copy->insns->pdata[range], bytes);
}

uint64_t patch_entry(const Patch *patch, const PatchCopy *copy, uint64_t runtime_addr)
{
    for (guint i = 0; i < patch->ranges->len; i++) {
        int index = range_find(((const CodeRange *)patch->ranges->pdata[i])->insns, runtime_addr);

        if (index >= 0)
            return ((const CopiedInsn *)copy->insns->pdata[i])[index].entry_addr;
    }
    return runtime_addr;
}

uint64_t patch_origin(const PatchCopy *copy, uint64_t code_addr)
{
    for (guint i = copy->marks->len; i-- && code_addr - copy->runtime_addr < copy->code->len;) {
        if (g_array_index(copy->marks, PatchMark, i).code_addr <= code_addr)
            return g_array_index(copy->marks, PatchMark, i).runtime_addr;
    }
    return code_addr;
}

bool patch_begins_insn(const Patch *patch, const PatchCopy *copy, uint64_t code_addr)
{
    uint64_t origin = patch_origin(copy, code_addr);
    const CodeRange *range = patch_range_at(patch, origin);
    int index = range ? range_find(range->insns, origin) : -1;
    guint place = 0;

    if (index < 0)
        return !range && origin == code_addr;
    if (range_insn(range->insns, index)->stays)
        return origin == code_addr;
    g_ptr_array_find(patch->ranges, range, &place);
    return ((const CopiedInsn *)copy->insns->pdata[place])[index].body_addr == code_addr;
}
