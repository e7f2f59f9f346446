#include "arch/x86/decode/touch.h"

#include <glib.h>

// Zydis lists memory operands that are never accessed.
static bool is_access(const BlockInsn *insn, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
           insn->decoded.mnemonic != ZYDIS_MNEMONIC_NOP &&
           insn->decoded.meta.category != ZYDIS_CATEGORY_MPX;
}

static TouchRule rule_as_encoded(const BlockInsn *insn, const ZydisDecodedOperand *operand)
{
    TouchRule rule = {
        .segment = operand->mem.segment,
        .size = MAX(operand->size / 8, 1),
        .narrow = insn->decoded.address_width == 32,
        .loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };

    if (!block_insn_fixed_address(insn, operand, &rule.displacement)) {
        rule.displacement = (uint64_t)operand->mem.disp.value;
        rule.base = block_whole_register(operand->mem.base);
        rule.index = block_whole_register(operand->mem.index);
        rule.scale = operand->mem.scale;
    }
    return rule;
}

static void adjust_for_stack(const BlockInsn *insn, const ZydisDecodedOperand *operand,
                             TouchRule *rule)
{
    bool implicit = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

    if (implicit && (rule->base == ZYDIS_REGISTER_RSP || rule->base == ZYDIS_REGISTER_RBP)) {
        rule->narrow = false;
        rule->segment = ZYDIS_REGISTER_SS;
        rule->displacement = rule->stores ? -(uint64_t)rule->size : 0;
    } else if (insn->decoded.mnemonic == ZYDIS_MNEMONIC_POP && rule->base == ZYDIS_REGISTER_RSP) {
        rule->displacement += rule->size; // the destination's address follows the pop
    }
}

static void adjust_for_lanes(const BlockInsn *insn, const ZydisDecodedOperand *operand,
                             TouchRule *rule)
{
    const ZydisDecodedInstruction *decoded = &insn->decoded;
    bool is_evex = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;

    rule->form = TOUCH_LANES;
    rule->index = operand->mem.index;
    rule->extra = is_evex ? decoded->avx.mask.reg : insn->operands[2].reg.value;
    rule->size = (is_evex ? decoded->raw.evex.W : decoded->raw.vex.W) ? 8 : 4;
    rule->index_size = decoded->opcode & 1 ? 8 : 4;
    rule->lanes = (uint8_t)(decoded->avx.vector_length / 8 / MAX(rule->size, rule->index_size));
}

static void adjust_for_mnemonic(const BlockInsn *insn, TouchRule *rule)
{
    switch (insn->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_XLAT:
        rule->form = TOUCH_TABLE;
        rule->index = ZYDIS_REGISTER_RAX;
        rule->scale = 1;
        break;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        if (insn->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
            rule->form = TOUCH_BIT;
            rule->extra = block_whole_register(insn->operands[1].reg.value);
        }
        break;
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CLFLUSHOPT:
    case ZYDIS_MNEMONIC_CLWB:
    case ZYDIS_MNEMONIC_CLDEMOTE:
        rule->size = 1; // any byte names its whole line, and no other
        break;
    default:
        break;
    }
}

static bool is_prefetch(const ZydisDecodedInstruction *decoded)
{
    return decoded->meta.category == ZYDIS_CATEGORY_PREFETCH ||
           decoded->meta.category == ZYDIS_CATEGORY_PREFETCHWT1 ||
           decoded->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
}

static TouchRule rule_of(const BlockInsn *insn, const ZydisDecodedOperand *operand)
{
    const ZydisInstructionAttributes repeated =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    TouchRule rule = rule_as_encoded(insn, operand);

    adjust_for_stack(insn, operand, &rule);
    adjust_for_mnemonic(insn, &rule);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        adjust_for_lanes(insn, operand, &rule);
    if (insn->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP &&
        insn->decoded.attributes & repeated) {
        rule.form = TOUCH_STRING;
        rule.extra = ZYDIS_REGISTER_RCX;
    }
    if (is_prefetch(&insn->decoded)) {
        rule.loads = rule.stores = false;
        rule.prefetches = true;
        rule.size = rule.form == TOUCH_LANES ? rule.size : 1;
    }
    return rule;
}

static TouchRule words_below(ZydisRegister base, unsigned count, unsigned word_size, bool stores)
{
    uint16_t size = (uint16_t)(count * word_size);

    return (TouchRule){
        .base = base,
        .displacement = -(uint64_t)size,
        .size = size,
        .loads = !stores,
        .stores = stores,
    };
}

// A nested frame copies the frame pointers of those around it.
static size_t rules_of_enter(const BlockInsn *insn, TouchRule *rules)
{
    unsigned level = insn->operands[1].imm.value.u % 32;
    unsigned word_size = insn->decoded.operand_width / 8u;
    size_t count = 0;

    if (level > 1)
        rules[count++] = words_below(ZYDIS_REGISTER_RBP, level - 1, word_size, false);
    rules[count++] = words_below(ZYDIS_REGISTER_RSP, level + 1, word_size, true);
    return count;
}

static size_t add_rules(const BlockInsn *insn, bool storing, TouchRule *rules, size_t count)
{
    for (size_t i = 0; i < insn->decoded.operand_count && count < TOUCH_MAX_RULES; i++) {
        if (!is_access(insn, &insn->operands[i]))
            continue;
        rules[count] = rule_of(insn, &insn->operands[i]);
        if (rules[count].stores == storing)
            count++;
    }
    return count;
}

size_t touch_rules(const BlockInsn *insn, TouchRule rules[TOUCH_MAX_RULES])
{
    if (insn->decoded.mnemonic == ZYDIS_MNEMONIC_ENTER)
        return rules_of_enter(insn, rules);
    return add_rules(insn, true, rules, add_rules(insn, false, rules, 0));
}
