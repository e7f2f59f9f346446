// Reads where a function's variables are, and finds global variables.
#include "binary/types/state.h"

// Ten times what an interpreter's main loop has.
enum { MOST_LOCATIONS = 1 << 18 };

typedef struct {
    DebugTypes *debug;
    GArray *locations;
    VariableLocation frame_base; // its register and offset
    bool has_frame_base;
    const void *visited;
    unsigned allowance; // of ranges and expressions still to be read
} VariableWalk;

// The block or inlined call that a variable is declared in.
typedef struct {
    Dwarf_Die die;
    uint8_t inline_depth;
    unsigned depth;
} VariableScope;

static bool spend(VariableWalk *walk)
{
    return walk->allowance && walk->allowance--;
}

static bool read_base(const VariableWalk *walk, const Dwarf_Op *op, VariableLocation *location)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        location->dwarf_reg = op->atom - DW_OP_breg0;
        location->offset = (int64_t)op->number;
        return true;
    }
    location->dwarf_reg = walk->frame_base.dwarf_reg;
    location->offset = (int64_t)(op->number + (uint64_t)walk->frame_base.offset);
    return op->atom == DW_OP_fbreg && walk->has_frame_base;
}

// Only a register, or a register plus a constant, says anything about what that register holds.
static bool read_expression(const VariableWalk *walk, const Dwarf_Op *ops, size_t count,
                            VariableLocation *location)
{
    bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;

    if (count == 1 && ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
        location->holding = HELD_AS_VALUE;
        location->dwarf_reg = ops->atom - DW_OP_reg0;
        location->offset = 0;
        return true;
    }
    location->holding = is_value ? HELD_AS_VALUE : HELD_IN_MEMORY;
    return (count == 1 || is_value) && read_base(walk, ops, location);
}

static void add_pieces(VariableWalk *walk, const Dwarf_Op *ops, size_t count,
                       VariableLocation location)
{
    size_t first = 0;

    for (size_t i = 0; i < count && ops[i].atom != DW_OP_bit_piece; i++) {
        if (ops[i].atom != DW_OP_piece)
            continue;
        if (!spend(walk) || ops[i].number > TYPE_MAX_BYTES)
            return;
        location.piece_size = ops[i].number;
        if (read_expression(walk, ops + first, i - first, &location))
            g_array_append_val(walk->locations, location);
        location.piece_offset += location.piece_size;
        first = i + 1;
    }
    if (!first && read_expression(walk, ops, count, &location))
        g_array_append_val(walk->locations, location);
}

// A single expression holds wherever the variable is in scope.
static void add_for_scope(VariableWalk *walk, const Dwarf_Op *ops, size_t count,
                          VariableLocation location, VariableScope *scope)
{
    Dwarf_Addr base;

    for (ptrdiff_t at = 0; spend(walk) && (at = dwarf_ranges(&scope->die, at, &base,
                                                             &location.start, &location.end)) > 0;)
        add_pieces(walk, ops, count, location);
}

static void add_variable(VariableWalk *walk, Dwarf_Die *die, VariableScope *scope)
{
    VariableLocation location = { .inline_depth = scope->inline_depth };
    Dwarf_Attribute attribute;
    Dwarf_Addr base;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &attribute) ||
        (location.type = debug_types_read(walk->debug, die)) == NO_TYPE)
        return;
    names_add_variable(walk->debug->names, die);
    location.name = entry_name(die);
    location.piece_size = types_get(&walk->debug->table, location.type)->size;
    for (ptrdiff_t at = 0;
         spend(walk) && (at = dwarf_getlocations(&attribute, at, &base, &location.start,
                                                 &location.end, &ops, &count)) > 0;) {
        if (location.end == (Dwarf_Addr)-1)
            add_for_scope(walk, ops, count, location, scope);
        else
            add_pieces(walk, ops, count, location);
    }
}

// GNU's form of a call site, from before DWARF 5, has other names for both attributes.
static void add_call(VariableWalk *walk, Dwarf_Die *die, bool is_gnu)
{
    VariableLocation location = { .holding = HELD_AS_RESULT };
    Dwarf_Attribute attribute;
    Dwarf_Die callee;

    if (!spend(walk) ||
        !dwarf_attr(die, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute) ||
        dwarf_formaddr(&attribute, &location.start) != 0 ||
        !entry_refers(die, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin, &callee))
        return;
    location.name = entry_name(&callee);
    location.type = debug_types_read(walk->debug, &callee);
    location.end = location.start;
    g_array_append_val(walk->locations, location);
}

static void add_scope(VariableWalk *walk, VariableScope scope)
{
    Children children = children_of(&scope.die, &walk->visited);

    while (scope.depth < ENTRY_MAX_DEPTH && children_next(&children)) {
        int tag = dwarf_tag(&children.die);
        bool inlined = tag == DW_TAG_inlined_subroutine;

        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(walk, &children.die, &scope);
        else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_call(walk, &children.die, tag == DW_TAG_GNU_call_site);
        else if (inlined || tag == DW_TAG_lexical_block)
            add_scope(walk, (VariableScope){ children.die, (uint8_t)(scope.inline_depth + inlined),
                                             scope.depth + 1 });
    }
}

static void read_frame_base(VariableWalk *walk, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(function, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1)
        return;
    walk->frame_base.dwarf_reg = LOCATION_FRAME;
    walk->has_frame_base =
        ops->atom == DW_OP_call_frame_cfa || read_expression(walk, ops, 1, &walk->frame_base);
}

static bool find_function(DebugTypes *debug, uint64_t elf_addr, Dwarf_Die *die)
{
    const Dwarf_Die *found = lines_function_entry(binary_lines(debug->binary), elf_addr);

    if (!found)
        return false;
    *die = *found;
    names_add_unit(debug->names, die);
    return true;
}

void debug_types_expect(DebugTypes *debug, uint64_t elf_addr)
{
    Dwarf_Die die;

    find_function(debug, elf_addr, &die);
}

// A function with a cold part lists the range with its entry first.
bool debug_types_function(DebugTypes *debug, uint64_t elf_addr, FunctionVariables *function)
{
    VariableWalk walk = { debug, .allowance = MOST_LOCATIONS };
    Dwarf_Addr base, end;
    Dwarf_Die die;

    if (!find_function(debug, elf_addr, &die) ||
        dwarf_ranges(&die, 0, &base, &function->entry_addr, &end) <= 0)
        return false;
    function->locations = walk.locations = g_array_new(false, false, sizeof(VariableLocation));
    read_frame_base(&walk, &die);
    add_scope(&walk, (VariableScope){ .die = die });
    return true;
}

bool debug_types_global(DebugTypes *debug, uint64_t elf_addr, GlobalVariable *global)
{
    Symbol symbol;
    Dwarf_Die die;

    if (!symbols_variable(binary_symbols(debug->binary), elf_addr, &symbol) ||
        !names_find_global(debug->names, symbol.elf_addr, symbol.name, &die))
        return false;
    *global = (GlobalVariable){ symbol.elf_addr, entry_name(&die), debug_types_read(debug, &die) };
    return global->type != NO_TYPE;
}
