#include "arch/x86/assemble/assemble.h"

#include "arch/x86/assemble/encode.h"

#define REPEAT_PREFIXES (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

struct Assembler {
    Dialect dialect;
    Mnemonics *mnemonics;
};

Assembler *assembler_new(const char *context)
{
    Assembler *assembler = g_new(Assembler, 1);

    *assembler = (Assembler){ dialect_of(context), mnemonics_new() };
    return assembler;
}

void assembler_free(Assembler *assembler)
{
    dialect_clear(&assembler->dialect);
    mnemonics_free(assembler->mnemonics);
    g_free(assembler);
}

unsigned assembler_bits(const Assembler *assembler)
{
    return assembler->dialect.bits;
}

bool assembler_knows(Assembler *assembler, const char *text)
{
    return mnemonic_readings(assembler->mnemonics, mnemonic_head(text).name)->len > 0;
}

const char *assemble_operand_text(const char *text)
{
    return mnemonic_head(text).operands;
}

static bool is_branch(ZydisMnemonic mnemonic)
{
    const char *name = ZydisMnemonicGetString(mnemonic);

    return name[0] == 'j' || g_str_has_prefix(name, "loop") || mnemonic == ZYDIS_MNEMONIC_CALL ||
           mnemonic == ZYDIS_MNEMONIC_XBEGIN;
}

// The vector movsd and cmpsd share their names with string instructions.
static bool is_string(ZydisMnemonic mnemonic, const Operands *operands)
{
    static const char *const stems[] = { "movs", "cmps", "stos", "lods", "scas",
                                         "ins",  "outs", "xla",  NULL };
    const char *name = ZydisMnemonicGetString(mnemonic);
    size_t length = strlen(name) - 1;
    char stem[8] = "";

    for (size_t i = 0; i < operands->count; i++)
        if (ZydisRegisterGetClass(operands->list[i].reg.value) == ZYDIS_REGCLASS_XMM)
            return false;
    if (length < sizeof stem && strchr("bwdqt", name[length]))
        g_strlcpy(stem, name, length + 1);
    return g_strv_contains(stems, stem);
}

// AT&T's movsb is movsx if it has a register to write.
static bool extends_sign(const Head *head, const Operands *operands)
{
    return g_str_has_prefix(head->name, "movs") && operands->list[0].reg.value;
}

static bool encode_string(const Dialect *dialect, const Head *head, MnemonicReading reading,
                          Assembled *result)
{
    const Operands none = { 0 };

    if (!(head->prefixes & REPEAT_PREFIXES))
        return encode_any_form(dialect, 0, reading, &none, result);
    return encode_any_form(dialect, ZYDIS_ATTRIB_HAS_REP, reading, &none, result) ||
           encode_any_form(dialect, ZYDIS_ATTRIB_HAS_REPE, reading, &none, result);
}

static bool is_padding(ZydisMnemonic mnemonic, const Operands *operands)
{
    return mnemonic == ZYDIS_MNEMONIC_NOP ||
           (mnemonic == ZYDIS_MNEMONIC_XCHG && operands->list[0].reg.value &&
            operands->list[0].reg.value == operands->list[1].reg.value);
}

// AT&T writes a port as `(%dx)`, and Visual Studio names the accumulator of a divide.
static Operands as_encoded(ZydisMnemonic mnemonic, Operands operands)
{
    bool uses_port = mnemonic == ZYDIS_MNEMONIC_IN || mnemonic == ZYDIS_MNEMONIC_OUT;
    bool widens = mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV ||
                  mnemonic == ZYDIS_MNEMONIC_MUL;

    for (size_t i = 0; uses_port && i < operands.count; i++)
        if (operands.list[i].mem.base == ZYDIS_REGISTER_DX)
            operands.list[i] = (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_REGISTER,
                                                      .reg.value = ZYDIS_REGISTER_DX };
    if (widens && operands.count == 2)
        operands.list[0] = operands.list[--operands.count];
    return operands;
}

// `operands` is NULL if they are malformed, which a branch target's name may seem to be.
static bool encode_reading(const Dialect *dialect, const Head *head, MnemonicReading reading,
                           const Operands *operands, Assembled *result)
{
    const Operands none = { 0 },
                   target = { .list[0].type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .count = 1 };

    if (is_branch(reading.mnemonic) && !(operands && operands->indirect))
        return encode_any_form(dialect, 0, reading, &target, result);
    if (!operands)
        return false;
    if (is_padding(reading.mnemonic, operands))
        return encode_any_form(dialect, 0, (MnemonicReading){ .mnemonic = ZYDIS_MNEMONIC_NOP },
                               &none, result);
    if (is_string(reading.mnemonic, operands) && !extends_sign(head, operands))
        return encode_string(dialect, head, reading, result);
    Operands encoded = as_encoded(reading.mnemonic, *operands);
    return encode_any_form(dialect, head->prefixes & ZYDIS_ATTRIB_HAS_LOCK, reading, &encoded,
                           result);
}

static bool encode(const Dialect *dialect, const Head *head, const GArray *readings,
                   const Operands *operands, Assembled *result)
{
    for (guint i = 0; i < readings->len; i++)
        if (encode_reading(dialect, head, g_array_index(readings, MnemonicReading, i), operands,
                           result))
            return true;
    return false;
}

// `start` is operands that end inside or just after an address, whose bracket is `close`.
static bool encode_with_ending(const Dialect *dialect, const Head *head, const GArray *readings,
                               const char *start, const char *close, Assembled *result)
{
    static const char *const endings[] = { "", ",@edi", ",@rdi", ",@xmm7", ",@xmm6,@xmm7" };
    Operands operands;

    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *text = g_strconcat(start, close, endings[i], NULL);

        g_strdelimit(text + strlen(start), "@", strchr(start, '%') ? '%' : ' ');
        if (operands_parse(dialect, text, &operands) &&
            encode(dialect, head, readings, &operands, result))
            return true;
    }
    return false;
}

// Where a row is cut off, what is left of its address still shows that it loads or stores.
static bool encode_cut_access(const Dialect *dialect, const Head *head, const GArray *readings,
                              Assembled *result)
{
    g_autofree char *start = g_strdup(head->operands);
    char *open = strpbrk(start, "(["), *end = open ? strpbrk(open, ")]") : NULL;

    if (!open)
        return false;
    if (!end && *open == '(')
        end = strrchr(open, ',');
    if (end)
        *end = '\0';
    return encode_with_ending(dialect, head, readings, start, *open == '(' ? ")" : "]", result);
}

// What kind of work an instruction does is worth knowing even without its operands.
static void encode_with_stand_ins(const Dialect *dialect, const Head *head, const GArray *readings,
                                  Assembled *result)
{
    static const char *const stand_ins[] = {
        "%edi", "%esi,%edi", "%xmm6,%xmm7", "%xmm6,%xmm6,%xmm7", "cut", "cut,%edi", "%edi,cut",
    };
    Operands operands;

    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++)
        if (operands_parse(dialect, stand_ins[i], &operands) &&
            encode(dialect, head, readings, &operands, result))
            return;
}

Assembled assemble(Assembler *assembler, const char *text)
{
    const Dialect *dialect = &assembler->dialect;
    Head head = mnemonic_head(text);
    const GArray *readings = mnemonic_readings(assembler->mnemonics, head.name);
    Assembled result = { 0 };
    Operands operands;
    bool parsed = operands_parse(dialect, head.operands, &operands);

    if (!readings->len) {
        result.how = head.prefixes && !*head.name ? ASSEMBLED_PREFIX : ASSEMBLED_NOTHING;
    } else if (encode(dialect, &head, readings, parsed ? &operands : NULL, &result)) {
        bool loose = operands.words_follow && !operands.has_register;

        result.how = loose ? ASSEMBLED_LOOSELY : ASSEMBLED_FULLY;
    } else {
        if (!encode_cut_access(dialect, &head, readings, &result))
            encode_with_stand_ins(dialect, &head, readings, &result);
        result.how = ASSEMBLED_MNEMONIC;
    }
    result.names_register = operands.has_register;
    return result;
}
