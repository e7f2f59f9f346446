#include "typeflow/code.h"

#include "base/compare.h"

enum {
    MOST_FUNCTION_BYTES = 256 << 10, // CPython's interpreter loop has 60 KiB
    MOST_SEED_STEPS = 1 << 23,       // instructions visited for all seeds together
    MOST_STEPS_BACK = 16,            // compilers move an instruction only a short way
};

// A seed and the instructions that it covers.
typedef struct {
    Seed seed;
    uint64_t start, end;
    uint64_t rank;
} RangedSeed;

// The first instruction at or after the address.
static uint32_t insn_from(const FunctionCode *code, uint64_t elf_addr)
{
    uint32_t low = 0, high = code->insns->len;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (function_code_insn(code, middle)->elf_addr < elf_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t insn_at(const FunctionCode *code, uint64_t elf_addr)
{
    uint32_t index = insn_from(code, elf_addr);

    return index < code->insns->len && function_code_insn(code, index)->elf_addr == elf_addr
               ? index
               : NO_INSN;
}

static void decode(FunctionCode *code, Binary *binary, uint64_t elf_addr, size_t size)
{
    g_autofree uint8_t *bytes = g_malloc(size);
    CodeInsn at = { .target = NO_INSN, .result = NO_TYPE };

    size = binary_read(binary, elf_addr, bytes, size);
    for (size_t done = 0; insn_decode(bytes + done, size - done, 64, &at.insn);
         done += at.insn.length) {
        at.elf_addr = elf_addr + done;
        at.formula = at.insn.flow == FLOW_NEXT
                         ? formula_decode(bytes + done, at.insn.length)
                         : (Formula){ FORMULA_UNKNOWN, .target = INSN_REG_NONE };
        g_array_append_val(code->insns, at);
    }
}

static void link_jumps(FunctionCode *code)
{
    for (guint i = 0; i < code->insns->len; i++) {
        CodeInsn *at = function_code_insn(code, i);

        if (insn_is_direct_branch(&at->insn) && at->insn.flow != FLOW_CALL)
            at->target =
                insn_at(code, at->elf_addr + at->insn.length + (uint64_t)at->insn.immediate);
        if (at->target != NO_INSN)
            function_code_insn(code, at->target)->starts_block = true;
    }
}

// The padding after a jump never runs, so it does not lead to what follows it.
static void find_orphans(FunctionCode *code)
{
    bool reached = true;

    for (guint i = 0; i < code->insns->len; i++) {
        CodeInsn *at = function_code_insn(code, i);

        if (!reached && !at->starts_block && at->insn.meaning == MEANS_NOTHING)
            continue;
        at->is_orphan = !reached && !at->starts_block;
        at->starts_block |= !reached || i == 0;
        reached = insn_falls_through(&at->insn);
    }
}

// The type that the pointer in this piece of a variable points to. `path` leads to the pointer.
static TypeId pointee_of(const FunctionCode *code, const VariableLocation *location, TypePath *path)
{
    TypeProbe probe = { location->piece_offset, .size = FORMULA_POINTER_BYTES,
                        .wants_pointer = true };

    return path_find(code->table, location->type, probe, path)
               ? debug_types_pointee(code->debug, path)
               : NO_TYPE;
}

// The names inside the C++ library mean nothing to its user.
static const char *public_name(const char *name)
{
    return name && !g_str_has_prefix(name, "__") ? name : NULL;
}

static Contents stated_value(const FunctionCode *code, const VariableLocation *location)
{
    Contents value = { CONTENTS_POINTER, location->type, (int64_t) - (uint64_t)location->offset,
                       .variable = public_name(location->name) };
    const Type *type = types_get(code->table, location->type);
    TypePath path;

    if (location->holding == HELD_IN_MEMORY) {
        value.kind = CONTENTS_VARIABLE;
        // GCC says that a scalar is at the address that it was loaded from or stored to.
        if (type->kind <= TYPE_POINTER)
            value.variable = NULL;
        return location->piece_size == type->size ? value : CONTENTS_UNKNOWN;
    }
    if (type_has_fields(type) && !path_is_library_type(type))
        value.variable = NULL;
    value.type =
        location->piece_size == FORMULA_POINTER_BYTES ? pointee_of(code, location, &path) : NO_TYPE;
    return value.type == NO_TYPE ? CONTENTS_UNKNOWN : value;
}

// Of several views of one object, the best starts where the register points and sees the most.
static uint64_t rank_of(const FunctionCode *code, Contents value, uint8_t inline_depth)
{
    const Type *type = types_get(code->table, value.type);

    return (uint64_t)type_has_fields(type) << 63 | (uint64_t)!value.offset << 62 | type->size << 8 |
           (uint8_t)~inline_depth;
}

static int by_rank(const void *a, const void *b)
{
    return compare_ids(((const RangedSeed *)b)->rank, ((const RangedSeed *)a)->rank);
}

// Programs wrap malloc() under names of their own, such as zmalloc and sqlite3DbMallocRaw.
// malloc_printerr() returns nothing, but GCC gives no return type for its built-in functions
// either.
static bool is_allocator(const char *name, bool has_result)
{
    return g_str_has_suffix(name, "alloc") || g_str_has_prefix(name, "operator new") ||
           (has_result && (strstr(name, "alloc") || strstr(name, "Alloc")));
}

static void add_result(FunctionCode *code, const VariableLocation *location)
{
    uint32_t after = insn_from(code, location->start);
    CodeInsn *call = after ? function_code_insn(code, after - 1) : NULL;
    TypePath path;

    if (!call || call->insn.flow != FLOW_CALL ||
        call->elf_addr + call->insn.length != location->start)
        return;
    call->allocates = location->name && is_allocator(location->name, location->type != NO_TYPE);
    if (location->type != NO_TYPE &&
        types_get(code->table, location->type)->size == FORMULA_POINTER_BYTES)
        call->result = pointee_of(code, location, &path);
}

static void add_location(FunctionCode *code, const VariableLocation *location, GArray *ranged)
{
    uint8_t reg = formula_reg_of_dwarf(location->dwarf_reg);

    if (location->holding == HELD_AS_RESULT) {
        add_result(code, location);
        return;
    }
    if (location->holding == HELD_IN_MEMORY &&
        (location->dwarf_reg == LOCATION_FRAME || reg == INSN_REG_STACK || reg == INSN_REG_FRAME))
        g_array_append_vals(code->stack_variables, location, 1);
    if (reg == INSN_REG_NONE || reg == INSN_REG_STACK)
        return;

    Contents value = stated_value(code, location);
    if (contents_is_typed(value) && location->start >= function_code_insn(code, 0)->elf_addr)
        g_array_append_vals(ranged,
                            &(RangedSeed){ { value, reg, location->inline_depth > 0 },
                                           location->start,
                                           location->end,
                                           rank_of(code, value, location->inline_depth) },
                            1);
}

// What a register holds at one instruction, it has held since it was last written. A branch may
// test whether a cast is allowed, so the seed does not go back past one.
static uint32_t earliest_holder(const FunctionCode *code, uint32_t index, uint8_t reg)
{
    for (unsigned steps = 0; index && index < code->insns->len && steps < MOST_STEPS_BACK;
         steps++) {
        const Insn *before = &function_code_insn(code, index - 1)->insn;

        if (function_code_insn(code, index)->starts_block || before->flow != FLOW_NEXT ||
            before->writes & regset_of(reg))
            break;
        index--;
    }
    return index;
}

// A seed matters where it starts to hold, where paths meet, and where its register is used.
static void plant(FunctionCode *code, const RangedSeed *ranged, unsigned *steps)
{
    uint32_t first = earliest_holder(code, insn_from(code, ranged->start), ranged->seed.reg);
    uint32_t index = code->seeds->len;

    g_array_append_val(code->seeds, ranged->seed);
    for (uint32_t i = first; i < code->insns->len && ++*steps < MOST_SEED_STEPS; i++) {
        CodeInsn *at = function_code_insn(code, i);

        if (at->elf_addr >= ranged->end && at->elf_addr > ranged->start)
            break;
        if (i != first && !at->starts_block &&
            !((at->insn.reads | at->insn.address_reads) & regset_of(ranged->seed.reg)))
            continue;
        if (!at->seeds)
            at->seeds = g_array_new(false, false, sizeof(uint32_t));
        g_array_append_val(at->seeds, index);
    }
}

static void add_locations(FunctionCode *code, const GArray *locations)
{
    g_autoptr(GArray) ranged = g_array_new(false, false, sizeof(RangedSeed));
    unsigned steps = 0;

    for (guint i = 0; i < locations->len; i++)
        add_location(code, &g_array_index(locations, VariableLocation, i), ranged);
    g_array_sort(ranged, by_rank);
    for (guint i = 0; i < ranged->len; i++)
        plant(code, &g_array_index(ranged, RangedSeed, i), &steps);
}

FunctionCode *function_code_new(DebugTypes *debug, Binary *binary, uint64_t elf_addr, uint64_t size)
{
    FunctionVariables variables;

    if (!size || size > MOST_FUNCTION_BYTES || !debug_types_function(debug, elf_addr, &variables))
        return NULL;

    g_autoptr(GArray) locations = variables.locations;
    FunctionCode *code = g_new(FunctionCode, 1);
    *code = (FunctionCode){ .debug = debug,
                            .table = debug_types_table(debug),
                            .insns = g_array_new(false, false, sizeof(CodeInsn)),
                            .seeds = g_array_new(false, false, sizeof(Seed)),
                            .stack_variables = g_array_new(false, false, sizeof(VariableLocation)),
                            .starts_at_entry = variables.entry_addr == elf_addr };
    decode(code, binary, elf_addr, size);
    link_jumps(code);
    find_orphans(code);
    if (code->insns->len)
        add_locations(code, locations);
    return code;
}

void function_code_free(FunctionCode *code)
{
    for (guint i = 0; i < code->insns->len; i++)
        g_clear_pointer(&function_code_insn(code, i)->seeds, g_array_unref);
    g_array_unref(code->insns);
    g_array_unref(code->seeds);
    g_array_unref(code->stack_variables);
    g_free(code);
}
