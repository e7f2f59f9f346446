#include "analysis/infer/values.h"

#define SMALL_BITS 10 // an index of no more bits stays within the first-level cache
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static const Value small_value = { .blurred = true };

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * GOLDEN;
    bits = (bits ^ bits >> 29) * GOLDEN;
    return bits ^ bits >> 32;
}

uint64_t values_random(Values *values)
{
    return scramble(values->random += GOLDEN);
}

void values_forget(Values *values, RegSet registers)
{
    for (unsigned reg = 0; reg < INSN_REG_COUNT; reg++)
        if (registers & regset_of(reg))
            values->registers[reg] = (Value){ .bits = values_random(values) };
}

static Value sum(Value one, Value other)
{
    return (Value){ one.bits + other.bits, one.blurred || other.blurred };
}

static Value times(Value value, uint64_t factor)
{
    return (Value){ value.bits * factor, value.blurred };
}

static Value plus(Value value, int64_t addend)
{
    return sum(value, (Value){ .bits = (uint64_t)addend });
}

static Value register_value(const Values *values, unsigned reg)
{
    return reg < INSN_REG_COUNT ? values->registers[reg] : (Value){ 0 };
}

// A listing's instructions may have had other lengths than their bytes here.
static uint64_t end_of(const Profile *profile, SiteId site)
{
    SiteId next = profile_listing_row(profile, site) ? profile_site_after(profile, site) : NO_ID;

    return next != NO_ID
               ? profile_site(profile, next)->elf_addr
               : profile_site(profile, site)->elf_addr + profile_site(profile, site)->length;
}

Value values_address(const Values *values, const Profile *profile, SiteId site, const Insn *insn)
{
    const InsnMemory *memory = &insn->memory;

    if (!insn->has_memory && insn->stack_change)
        return plus(values->registers[INSN_REG_STACK], MIN(insn->stack_change, 0));
    if (!insn->has_memory)
        return register_value(
            values, (unsigned)__builtin_ctzll(insn->address_reads | (RegSet)1 << INSN_REG_NONE));
    Value base = insn_is_pc_relative(insn) ? (Value){ .bits = end_of(profile, site) }
                                           : register_value(values, memory->base);
    return plus(sum(base, times(register_value(values, memory->index), memory->scale)),
                memory->displacement);
}

Value values_in_memory(Values *values, Value address)
{
    return (Value){ .bits = address.blurred ? values_random(values) : scramble(address.bits + 1) };
}

// The sum of what it reads, which for most instructions is one value.
static Value inputs_of(const Values *values, const Insn *insn, Value operand)
{
    Value total = insn->loads ? operand : (Value){ 0 };

    for (RegSet left = insn->reads; left; left &= left - 1)
        total = sum(total, values->registers[__builtin_ctzll(left)]);
    return total;
}

static bool gives_small_value(const Insn *insn)
{
    if (!insn->has_immediate)
        return insn->access_size == 1 && insn->meaning == MEANS_ZERO_EXTEND;
    if (insn->meaning == MEANS_AND)
        return insn->immediate >= 0 && insn->immediate < 1 << SMALL_BITS;
    return insn->meaning == MEANS_SHIFT_RIGHT && insn->immediate >= insn->operand_bits - SMALL_BITS;
}

static Value result_of(Values *values, const Insn *insn, Value operand)
{
    Value inputs = inputs_of(values, insn, operand);
    InsnMeaning meaning = insn->op == OP_NONE ? MEANS_COPY : insn->meaning;

    if (gives_small_value(insn))
        return small_value;
    if (meaning == MEANS_ADDRESS)
        return operand;
    if (meaning == MEANS_COPY || meaning == MEANS_ZERO_EXTEND || meaning == MEANS_ADD)
        return plus(inputs, insn->immediate);
    if (meaning == MEANS_INCREMENT || meaning == MEANS_DECREMENT)
        return plus(inputs, meaning == MEANS_INCREMENT ? 1 : -1);
    if (insn->has_immediate && meaning == MEANS_SUBTRACT)
        return sum(inputs, (Value){ .bits = -(uint64_t)insn->immediate });
    if (insn->has_immediate && meaning == MEANS_SHIFT_LEFT)
        return times(inputs, UINT64_C(1) << (insn->immediate & 63));
    return values_in_memory(values, plus(times(inputs, GOLDEN), insn->immediate ^ insn->op));
}

Value values_execute(Values *values, const Insn *insn, Value operand)
{
    Value result = result_of(values, insn, operand), *stack = &values->registers[INSN_REG_STACK];

    for (RegSet left = insn->writes; left; left &= left - 1)
        values->registers[__builtin_ctzll(left)] = result;
    *stack = plus(*stack, insn->stack_change);
    return result;
}
