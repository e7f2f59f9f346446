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
        return plus(values->registers[INSN_REG_RSP], MIN(insn->stack_change, 0));
    if (!insn->has_memory)
        return register_value(
            values, (unsigned)__builtin_ctzll(insn->address_reads | (RegSet)1 << INSN_REG_NONE));
    Value base = memory->base == INSN_REG_RIP ? (Value){ .bits = end_of(profile, site) }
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

static bool is_named(const Insn *insn, const char *mnemonic)
{
    return strcmp(insn->mnemonic, mnemonic) == 0;
}

static bool gives_small_value(const Insn *insn)
{
    if (!insn->has_immediate)
        return insn->access_size == 1 && is_named(insn, "movzx");
    if (is_named(insn, "and"))
        return insn->immediate >= 0 && insn->immediate < 1 << SMALL_BITS;
    return is_named(insn, "shr") && insn->immediate >= insn->operand_bits - SMALL_BITS;
}

static bool copies(const Insn *insn)
{
    return insn->op == OP_NONE || g_str_has_prefix(insn->mnemonic, "mov") || is_named(insn, "cdqe");
}

static Value result_of(Values *values, const Insn *insn, Value operand)
{
    Value inputs = inputs_of(values, insn, operand);

    if (is_named(insn, "lea"))
        return operand;
    if (gives_small_value(insn))
        return small_value;
    if (copies(insn) || is_named(insn, "add"))
        return plus(inputs, insn->immediate);
    if (is_named(insn, "inc") || is_named(insn, "dec"))
        return plus(inputs, is_named(insn, "inc") ? 1 : -1);
    if (insn->has_immediate && is_named(insn, "sub"))
        return sum(inputs, (Value){ .bits = -(uint64_t)insn->immediate });
    if (insn->has_immediate && is_named(insn, "shl"))
        return times(inputs, UINT64_C(1) << (insn->immediate & 63));
    return values_in_memory(values, plus(times(inputs, GOLDEN), insn->immediate ^ insn->op));
}

Value values_execute(Values *values, const Insn *insn, Value operand)
{
    Value result = result_of(values, insn, operand), *rsp = &values->registers[INSN_REG_RSP];

    for (RegSet left = insn->writes; left; left &= left - 1)
        values->registers[__builtin_ctzll(left)] = result;
    *rsp = plus(*rsp, insn->stack_change);
    return result;
}
