#include "arch/x86/assemble/operand.h"

#define MAX_WORD 32

// The parts of one operand.
typedef struct {
    ZydisRegister plain, base, index;
    uint8_t scale;
    uint16_t size;
    uint64_t number;
    bool has_number, has_symbol, is_immediate, is_memory;
} Parts;

typedef struct {
    const Dialect *dialect;
    const char *at;
    Operands *operands;
    bool source_first; // AT&T or Go

    Parts parts;
    bool in_brackets, negative;
    unsigned commas; // since the bracket opened
    char previous;   // the last sign, or 'w' after a value
} Parser;

static const struct {
    const char *word;
    uint16_t size;
} keywords[] = {
    { "byte", 1 },     { "word", 2 },     { "dword", 4 },  { "fword", 6 },  { "qword", 8 },
    { "mmword", 8 },   { "tbyte", 10 },   { "tword", 10 }, { "oword", 16 }, { "xmmword", 16 },
    { "ymmword", 32 }, { "zmmword", 64 }, { "ptr", 0 },    { "bcst", 0 },   { "short", 0 },
    { "near", 0 },     { "rel", 0 },      { "flat", 0 },
};

static void name_register(Dialect *dialect, char *name, ZydisRegister reg)
{
    g_hash_table_insert(dialect->registers, name, GUINT_TO_POINTER(reg));
}

static void name_go_registers(Dialect *dialect)
{
    ZydisRegisterClass widest = dialect->bits == 64 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32;

    for (uint8_t id = 0; id < 32; id++) {
        name_register(dialect, g_strdup_printf("x%u", id), ZYDIS_REGISTER_XMM0 + id);
        name_register(dialect, g_strdup_printf("y%u", id), ZYDIS_REGISTER_YMM0 + id);
        name_register(dialect, g_strdup_printf("z%u", id), ZYDIS_REGISTER_ZMM0 + id);
    }
    for (uint8_t id = 0; id < 8; id++) {
        name_register(dialect, g_strdup_printf("f%u", id), ZYDIS_REGISTER_ST0 + id);
        name_register(dialect, g_strdup(ZydisRegisterGetString(ZYDIS_REGISTER_AX + id)),
                      ZydisRegisterEncode(widest, id));
    }
    name_register(dialect, g_strdup("ip"), ZYDIS_REGISTER_RIP);
}

static bool mentions(const char *context, const char *pattern)
{
    return g_regex_match_simple(pattern, context, G_REGEX_RAW, 0);
}

Dialect dialect_of(const char *context)
{
    bool narrow =
        mentions(context, "(?i)([[(]|\\b(push|pop)l?[ \t]{1,9})%?e([a-d]x|[sd]i|[sb]p)") &&
        !mentions(context, "(?i)\\br([a-d]x|[sd]i|[sbi]p|([89]|1[0-5])[dwb]?)\\b");
    Dialect dialect = {
        .registers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .bits = narrow ? 32 : 64,
        .go = mentions(context,
                       "\\b[A-Z]{2,9}[QL] [^%\n]{0,40}\\b([A-D]X|[SD]I|[SB]P|R\\d\\d?)\\b") &&
              !mentions(context, "(?i)%[re][a-z]{2}\\b|\\b[re]([a-d]x|[sd]i|[sb]p)\\b"),
    };

    for (unsigned reg = ZYDIS_REGISTER_NONE + 1; reg <= ZYDIS_REGISTER_MAX_VALUE; reg++)
        if (ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_INVALID &&
            ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_FLAGS)
            name_register(&dialect, g_strdup(ZydisRegisterGetString(reg)), reg);
    name_register(&dialect, g_strdup("st"), ZYDIS_REGISTER_ST0);
    if (dialect.go)
        name_go_registers(&dialect);
    return dialect;
}

void dialect_clear(Dialect *dialect)
{
    g_hash_table_unref(dialect->registers);
}

static ZydisRegister find_register(const Parser *parser, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(parser->dialect->registers, name));
}

static bool is_word_char(char c)
{
    return g_ascii_isalnum(c) || c & 0x80 || (c && strchr("_.@?/", c));
}

// In lower case, and cut short if it is too long to be anything but a symbol.
static void take_word(Parser *parser, char word[static MAX_WORD])
{
    size_t length = 0;

    for (; is_word_char(*parser->at) || g_str_has_prefix(parser->at, "::"); parser->at++) {
        parser->at += *parser->at == ':';
        if (length < MAX_WORD - 1)
            word[length++] = g_ascii_tolower(*parser->at);
    }
    word[length] = '\0';
}

static bool add_register(Parser *parser, ZydisRegister reg)
{
    Parts *parts = &parser->parts;
    const char *next = parser->at + strspn(parser->at, " ");

    parser->operands->has_register = true;
    if (reg == ZYDIS_REGISTER_ST0 && next[0] == '(' && next[1] >= '0' && next[1] <= '7') {
        reg += (unsigned)(next[1] - '0');
        parser->at = next + 2 + (next[2] == ')');
    }
    bool indexes = parts->base || parser->commas || *next == '*';
    ZydisRegister *slot = !parser->in_brackets ? &parts->plain
                          : indexes            ? &parts->index
                                               : &parts->base;
    if (*slot)
        return false;
    *slot = reg;
    return true;
}

static void add_segment(Parser *parser, ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_FS || reg == ZYDIS_REGISTER_GS)
        parser->operands->segment =
            reg == ZYDIS_REGISTER_FS ? ZYDIS_ATTRIB_HAS_SEGMENT_FS : ZYDIS_ATTRIB_HAS_SEGMENT_GS;
    parser->parts.is_memory = true;
}

// 0x1f, 1Fh, 0c and 31 are all numbers.
static void add_number(Parser *parser, const char *word)
{
    bool decimal = !word[strspn(word, "0123456789")];
    uint64_t value = g_ascii_strtoull(word, NULL, decimal ? 10 : 16);

    if (parser->in_brackets && (parser->previous == '*' || parser->commas)) {
        parser->parts.scale = (uint8_t)value;
    } else {
        parser->parts.number += parser->negative ? -value : value;
        parser->parts.has_number = true;
    }
}

static void add_symbol(Parser *parser, const char *word)
{
    parser->parts.number += (g_str_hash(word) & 0x3ffff) << 12;
    parser->parts.has_symbol = true;
}

static bool add_keyword(Parser *parser, const char *word)
{
    if (g_str_equal(word, "offset"))
        return parser->parts.is_immediate = true;
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if (g_str_equal(word, keywords[i].word)) {
            parser->parts.size = parser->parts.size ?: keywords[i].size;
            parser->parts.is_memory |= parser->parts.size > 0;
            return true;
        }
    }
    return false;
}

static bool read_word(Parser *parser)
{
    bool marked = *parser->at == '%', fits = true;
    char word[MAX_WORD];

    parser->at += marked;
    take_word(parser, word);
    ZydisRegister reg = marked || parser->dialect->go || !parser->source_first
                            ? find_register(parser, word)
                            : ZYDIS_REGISTER_NONE;
    if (add_keyword(parser, word))
        return true;
    if (reg && *parser->at == ':')
        add_segment(parser, reg);
    else if (reg)
        fits = add_register(parser, reg);
    else if (g_ascii_isdigit(word[0]))
        add_number(parser, word);
    else if (marked || g_str_equal(word, "riz") || g_str_equal(word, "eiz"))
        fits = g_str_has_suffix(word, "iz"); // objdump's name for no index
    else
        add_symbol(parser, word);
    parser->previous = 'w';
    parser->negative = false;
    return fits;
}

// {k1}, {z}, {1to8} or {rn-sae}
static bool read_decoration(Parser *parser)
{
    const char *end = strchr(parser->at, '}');
    char word[MAX_WORD];

    if (!end)
        return false;
    parser->at += 1 + (parser->at[1] == '%');
    take_word(parser, word);
    if (ZydisRegisterGetClass(find_register(parser, word)) == ZYDIS_REGCLASS_MASK)
        parser->operands->mask = find_register(parser, word);
    parser->operands->zeroing |= g_str_equal(word, "z");
    parser->at = end + 1;
    return true;
}

static ZydisEncoderOperand operand_of(const Parts *parts, bool source_first)
{
    ZydisEncoderOperand operand = { .type = ZYDIS_OPERAND_TYPE_MEMORY };

    if (parts->plain) {
        operand.type = ZYDIS_OPERAND_TYPE_REGISTER;
        operand.reg.value = parts->plain;
    } else if (parts->is_immediate || !(parts->is_memory || parts->has_symbol || source_first)) {
        operand.type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
        operand.imm.u = parts->number;
    } else {
        operand.mem.base = parts->base;
        operand.mem.index = parts->index;
        operand.mem.scale = parts->index ? parts->scale ?: 1 : 0;
        operand.mem.displacement = (int32_t)parts->number;
        operand.mem.size = parts->size;
    }
    return operand;
}

static bool finish_operand(Parser *parser)
{
    Operands *operands = parser->operands;
    Parts parts = parser->parts;

    parser->parts = (Parts){ 0 };
    if (!parts.plain && !parts.base && !parts.index && !parts.has_number && !parts.has_symbol)
        return !parts.is_memory && !parts.is_immediate;
    if (operands->count == ZYDIS_ENCODER_MAX_OPERANDS - 1)
        return false;
    operands->indirect |= parts.plain || parts.base || parts.index || parts.size;
    operands->list[operands->count++] = operand_of(&parts, parser->source_first);
    return true;
}

// The name of a global in Go may hold any sign, so its `(SB)` must be found first.
static void read_go_global(Parser *parser)
{
    const char *end = strstr(parser->at, "(SB)"), *next = strstr(parser->at, ", ");

    if (!parser->dialect->go || !end || (next && next < end))
        return;
    g_autofree char *name = g_strstrip(g_strndup(parser->at, (size_t)(end - parser->at)));
    add_symbol(parser, name);
    parser->at = end + strlen("(SB)");
    parser->previous = 'w';
}

static bool start_next_operand(Parser *parser)
{
    if (!finish_operand(parser))
        return false;
    read_go_global(parser);
    return true;
}

static bool read_sign(Parser *parser)
{
    char sign = parser->previous = *parser->at++;

    switch (sign) {
    case '(':
    case '[':
        parser->commas = 0;
        return parser->in_brackets = parser->parts.is_memory = true;
    case ')':
    case ']':
        parser->in_brackets = false;
        parser->previous = 'w';
        return true;
    case ',':
        parser->commas += parser->in_brackets;
        return parser->in_brackets || start_next_operand(parser);
    case '$':
        return parser->parts.is_immediate = true;
    case '-':
        return parser->negative = true;
    case '*':
        parser->operands->indirect |= !parser->in_brackets;
        return true;
    default:
        return sign == '+' || sign == ':';
    }
}

// The operands end at a `<symbol>`, or where a value has something other than a sign after it.
static bool at_end(Parser *parser)
{
    size_t spaces = strspn(parser->at, " \t");

    parser->at += spaces;
    if (!*parser->at || *parser->at == '<')
        return true;
    return parser->operands->words_follow = spaces && parser->previous == 'w' &&
                                            !parser->in_brackets && !strchr(",+-[{", *parser->at);
}

static void reverse(Operands *operands)
{
    for (size_t i = 0, j = operands->count; i + 1 < j--; i++) {
        ZydisEncoderOperand first = operands->list[i];

        operands->list[i] = operands->list[j];
        operands->list[j] = first;
    }
}

bool operands_parse(const Dialect *dialect, const char *text, Operands *operands)
{
    char mark = text[strcspn(text, "%$<")];
    Parser parser = { dialect, text, operands,
                      .source_first = dialect->go || mark == '%' || mark == '$' };

    *operands = (Operands){ 0 };
    read_go_global(&parser);
    while (!at_end(&parser)) {
        bool read = *parser.at == '%' || is_word_char(*parser.at) ? read_word(&parser)
                    : *parser.at == '{'                           ? read_decoration(&parser)
                                                                  : read_sign(&parser);
        if (!read)
            return false;
    }
    if (parser.in_brackets || !finish_operand(&parser))
        return false;
    if (parser.source_first)
        reverse(operands);
    return true;
}
