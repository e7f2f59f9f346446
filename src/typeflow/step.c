#include "typeflow/step.h"

// Code that is not position-independent is linked at or above this, and holds the addresses of
// its globals as plain numbers.
#define LEAST_ABSOLUTE_ADDR 0x400000

// One instruction in one state.
typedef struct {
    const FunctionCode *code;
    const CodeInsn *at;
    const FlowState *state;
} Execution;

// The worst seed comes first, so that a better one overrules it.
void step_refine(const FunctionCode *code, const CodeInsn *at, FlowState *state)
{
    for (guint n = at->seeds ? at->seeds->len : 0; n--;) {
        Seed seed = *function_code_seed(code, at, n);
        Contents *value = &state->regs[seed.reg];

        if (seed.inlined && value->type == seed.value.type && value->variable)
            seed.value.variable = NULL;
        if (value->kind != CONTENTS_FRAME || seed.value.kind == CONTENTS_POINTER)
            *value = contents_refine(code->table, *value, seed.value);
    }
}

// `address` is a number that holds an ELF address.
static Contents into_global(const FunctionCode *code, Contents address)
{
    GlobalVariable global;

    if (!debug_types_global(code->debug, (uint64_t)address.offset, &global))
        return CONTENTS_UNKNOWN;
    return (Contents){ CONTENTS_VARIABLE, global.type,
                       (int64_t)((uint64_t)address.offset - global.elf_addr), address.stride,
                       .variable = global.name };
}

static Contents near_code(Execution run, int64_t distance)
{
    uint64_t elf_addr = run.at->elf_addr + run.at->insn.length + (uint64_t)distance;

    return into_global(run.code, contents_constant((int64_t)elf_addr));
}

// `seed`, if not NULL, replaces what the state has for its register.
static Contents add_register(Execution run, Contents sum, FormulaTerm term, const Seed *seed)
{
    if (term.source >= FORMULA_REG_COUNT)
        return term.source == INSN_REG_NONE ? sum
                                            : contents_add(sum, CONTENTS_UNKNOWN, term.factor);
    return contents_add(
        sum, seed && seed->reg == term.source ? seed->value : run.state->regs[term.source],
        term.factor);
}

static Contents operand_address(Execution run, const Seed *seed)
{
    const Insn *insn = &run.at->insn;
    Contents sum = contents_constant(insn->memory.displacement);

    if (!insn->has_memory || insn->memory.thread_local)
        return CONTENTS_UNKNOWN;
    if (insn_is_pc_relative(insn))
        return near_code(run, insn->memory.displacement);
    sum = add_register(run, sum, (FormulaTerm){ insn->memory.base, 1 }, seed);
    return add_register(run, sum, (FormulaTerm){ insn->memory.index, insn->memory.scale }, seed);
}

// A push or a pop has its slot at the stack pointer.
static Contents accessed_address(Execution run)
{
    int8_t change = run.at->insn.stack_change;

    return change
               ? contents_add(run.state->regs[INSN_REG_STACK], contents_constant(MIN(change, 0)), 1)
               : operand_address(run, NULL);
}

static bool frame_offset_of(Execution run, const VariableLocation *variable, uint64_t *offset)
{
    if (run.at->elf_addr < variable->start || run.at->elf_addr >= variable->end)
        return false;
    *offset = (uint64_t)variable->offset;
    if (variable->dwarf_reg == LOCATION_FRAME)
        return run.code->starts_at_entry;

    Contents base = run.state->regs[formula_reg_of_dwarf(variable->dwarf_reg)];
    *offset += (uint64_t)base.offset;
    return base.kind == CONTENTS_FRAME && !base.stride;
}

// Variables of disjoint lives share a slot, and then the one declared last is the innermost.
static Contents into_stack_variable(Execution run, Contents address)
{
    const GArray *variables = run.code->stack_variables;

    for (guint i = variables->len; i--;) {
        const VariableLocation *variable = &g_array_index(variables, VariableLocation, i);
        uint64_t start;

        if (frame_offset_of(run, variable, &start) &&
            (uint64_t)address.offset - start < variable->piece_size)
            return (Contents){ CONTENTS_VARIABLE, variable->type,
                               (int64_t)((uint64_t)address.offset - start + variable->piece_offset),
                               address.stride, .variable = variable->name };
    }
    return CONTENTS_UNKNOWN;
}

static bool try_address(Execution run, Contents address, OperandTarget *target)
{
    if (address.kind == CONTENTS_FRAME)
        address = into_stack_variable(run, address);
    else if (address.kind == CONTENTS_NUMBER && address.offset >= LEAST_ABSOLUTE_ADDR)
        address = into_global(run.code, address);
    target->address = address;
    return contents_locate(run.code->table, address, &target->probe, &target->path);
}

// The bytes that a field points to are still that field's when they are read as something wider.
static bool try_buffer(Execution run, OperandTarget *target)
{
    Contents address = operand_address(run, NULL);

    target->probe.size = 1;
    return address.via && try_address(run, address, target);
}

// Where the state's view of a register does not reach the field, another variable's may.
bool step_find_target(const FunctionCode *code, const CodeInsn *at, const FlowState *state,
                      bool wants_pointer, OperandTarget *target)
{
    Execution run = { code, at, state };

    target->probe = (TypeProbe){ .size = at->insn.op == OP_PREFETCH ? 1 : at->insn.access_size,
                                 .wants_pointer = wants_pointer };
    if (!at->insn.has_memory || !target->probe.size)
        return false;
    if (try_address(run, operand_address(run, NULL), target))
        return true;
    for (guint n = 0; at->seeds && n < at->seeds->len; n++) {
        const Seed *seed = function_code_seed(code, at, n);

        if (at->insn.address_reads & regset_of(seed->reg) &&
            try_address(run, operand_address(run, seed), target))
            return true;
    }
    return !wants_pointer && try_buffer(run, target);
}

static const char *field_label(const FunctionCode *code, const TypePath *path)
{
    FieldName name = path_name(code->table, path);
    g_autofree char *field = name.field;

    if (!field || path_is_library_type(types_get(code->table, name.owner)))
        return NULL;
    g_autofree char *label =
        g_strdup_printf("%s.%s", path_type_name(code->table, name.owner), field);
    return debug_types_intern(code->debug, label);
}

// The pointer that the memory operand holds, by the operand's type.
static Contents declared_pointer(Execution run)
{
    OperandTarget target;

    if (run.at->insn.access_size != FORMULA_POINTER_BYTES ||
        !step_find_target(run.code, run.at, run.state, true, &target))
        return CONTENTS_UNKNOWN;

    // Reading the pointee may move the table that the path points into.
    Contents pointer = { CONTENTS_POINTER, .via = field_label(run.code, &target.path) };
    if (target.address.kind == CONTENTS_VARIABLE && !pointer.via &&
        types_get(run.code->table, target.address.type)->kind != TYPE_ARRAY)
        pointer.variable = target.address.variable;
    pointer.type = debug_types_pointee(run.code->debug, &target.path);
    if (pointer.type != NO_TYPE && type_has_fields(types_get(run.code->table, pointer.type)))
        pointer.via = NULL;
    return pointer.type == NO_TYPE ? CONTENTS_UNKNOWN : pointer;
}

static Contents load(Execution run)
{
    Contents address = accessed_address(run), held = CONTENTS_UNKNOWN;

    if (address.kind == CONTENTS_FRAME && !address.stride)
        held = flow_state_load(run.state, address.offset, run.at->insn.access_size);
    return held.kind == CONTENTS_FRAME
               ? held
               : contents_refine(run.code->table, held, declared_pointer(run));
}

static Contents term_value(Execution run, FormulaTerm term)
{
    if (term.source == INSN_REG_NONE)
        return contents_constant(0);

    Contents value = term.source == FORMULA_MEMORY ? load(run) : run.state->regs[term.source];
    return run.at->formula.narrow && value.kind != CONTENTS_NUMBER ? CONTENTS_UNKNOWN : value;
}

static Contents evaluate(Execution run)
{
    const Formula *formula = &run.at->formula;

    if (formula->kind == FORMULA_UNKNOWN)
        return CONTENTS_UNKNOWN;
    if (formula->terms[0].source == INSN_REG_PC)
        return near_code(run, formula->constant);

    Contents first = term_value(run, formula->terms[0]),
             second = term_value(run, formula->terms[1]);
    if (formula->kind == FORMULA_EITHER)
        return contents_join(first, second);
    if (formula->kind == FORMULA_MASK)
        return contents_mask(first, formula->constant);
    return contents_add(
        contents_add(contents_constant(formula->constant), first, formula->terms[0].factor), second,
        formula->terms[1].factor);
}

// A register that is stored in a pointer field has that field's type. The field must be a pointer
// for certain, and not one member of a union.
static void learn_from_store(Execution run, FlowState *state)
{
    FormulaTerm source = run.at->formula.terms[0];
    OperandTarget target;

    if (run.at->insn.meaning == MEANS_COPY && run.at->formula.target == FORMULA_MEMORY &&
        source.source < FORMULA_REG_COUNT && contents_is_unknown(state->regs[source.source]) &&
        step_find_target(run.code, run.at, state, false, &target) &&
        types_get(run.code->table, target.path.leaf)->kind == TYPE_POINTER)
        state->regs[source.source] = declared_pointer(run);
}

static void store(Execution run, Contents result, FlowState *state)
{
    Contents address = accessed_address(run);

    learn_from_store(run, state);
    if (address.kind == CONTENTS_FRAME && !address.stride)
        flow_state_store(state, (FrameSlot){ address.offset, run.at->insn.access_size, result });
}

// After aligning the stack or making room for an array, the distance to the frame's start is
// unknown. An offset far from all others, and particular to the instruction, stands for it.
static void move_stack_pointer(const CodeInsn *at, FlowState *state)
{
    Contents *stack = &state->regs[INSN_REG_STACK];

    if (stack->kind != CONTENTS_FRAME || stack->stride)
        *stack = (Contents){ CONTENTS_FRAME, NO_TYPE, .offset = (int64_t)(at->elf_addr << 24) };
    else if (at->insn.flow == FLOW_NEXT)
        *stack = contents_add(*stack, contents_constant(at->insn.stack_change), 1);
}

// Gives an id to each unknown number that the instruction computes with.
static void identify_unknowns(const CodeInsn *at, FlowState *state)
{
    for (uint32_t i = 0; at->formula.kind == FORMULA_SUM && i < G_N_ELEMENTS(at->formula.terms);
         i++) {
        uint8_t reg = at->formula.terms[i].source;
        Contents *held = reg < FORMULA_REG_COUNT ? &state->regs[reg] : NULL;

        if (held && held->kind == CONTENTS_NUMBER && held->stride && !held->unknown_id) {
            held->unknown_id = (uint32_t)at->elf_addr * 2 + i + 1;
            held->multiple = held->stride;
        }
    }
}

void step_execute(const FunctionCode *code, const CodeInsn *at, FlowState *state)
{
    Execution run = { code, at, state };

    identify_unknowns(at, state);
    Contents result = evaluate(run);
    if (at->insn.stores && at->insn.flow == FLOW_NEXT)
        store(run, at->formula.target == FORMULA_MEMORY ? result : CONTENTS_UNKNOWN, state);
    for (RegSet left = at->insn.writes & INSN_GENERAL_REGS; left; left &= left - 1) {
        int reg = __builtin_ctzll(left);

        state->regs[reg] = reg == at->formula.target ? result : CONTENTS_UNKNOWN;
    }
    if (at->insn.flow == FLOW_CALL)
        flow_state_call(state);
    if (at->result != NO_TYPE)
        state->regs[FORMULA_RESULT_REG] = (Contents){ CONTENTS_POINTER, .type = at->result };
    move_stack_pointer(at, state);
}
