#include "arch/x86/assemble/mnemonic.h"

#define CUT_LENGTH 6 // older versions of perf print no more of a mnemonic than this
#define MAX_READINGS 24
#define MAX_CACHED_NAMES 8192

typedef struct {
    const char *word;
    ZydisInstructionAttributes attribute; // 0 if it changes nothing that matters here
} Prefix;

static const Prefix prefixes[] = {
    { "lock", ZYDIS_ATTRIB_HAS_LOCK },
    { "rep", ZYDIS_ATTRIB_HAS_REP },
    { "repe", ZYDIS_ATTRIB_HAS_REPE },
    { "repz", ZYDIS_ATTRIB_HAS_REPE },
    { "repne", ZYDIS_ATTRIB_HAS_REPNE },
    { "repnz", ZYDIS_ATTRIB_HAS_REPNE },
    { "notrack", 0 },
    { "bnd", 0 },
    { "data16", 0 },
    { "data32", 0 },
    { "addr32", 0 },
    { "xacquire", 0 },
    { "xrelease", 0 },
    { "rex", 0 },
    { "rex64", 0 },
    { "fs", 0 },
    { "gs", 0 },
    { "cs", 0 },
    { "ds", 0 },
    { "es", 0 },
    { "ss", 0 },
    { "{vex}", 0 },
    { "__asm", 0 },
    { "_asm", 0 },
    { "{evex}", 0 },
};

typedef struct {
    const char *pattern, *name;
    uint16_t size;
    bool folds_immediate;
} Alias;

// Every row whose pattern matches the whole name gives a reading.
static const Alias aliases[] = {
    { "(j|set|cmov)(?:e|eq)", "\\1z", 0, false },
    { "(j|set|cmov)ne", "\\1nz", 0, false },
    { "(j|set|cmov)(?:a|hi)", "\\1nbe", 0, false },
    { "(j|set|cmov)(?:ae|nc|cc)", "\\1nb", 0, false },
    { "(j|set|cmov)(?:c|nae|cs)", "\\1b", 0, false },
    { "(j|set|cmov)(?:na|ls)", "\\1be", 0, false },
    { "(j|set|cmov)gt?", "\\1nle", 0, false },
    { "(j|set|cmov)ge", "\\1nl", 0, false },
    { "(j|set|cmov)ng", "\\1le", 0, false },
    { "(j|set|cmov)(?:nge|lt)", "\\1l", 0, false },
    { "(j|set|cmov)p[eo]", "\\1p", 0, false },
    { "mov([sz])b[wlq]?|mov([sz])xb[wlq]", "mov\\1\\2x", 1, false },
    { "mov([sz])w[lq]?|mov([sz])xw[lq]", "mov\\1\\2x", 2, false },
    { "movslq?|movsx", "movsxd", 4, false },
    { "(f(?:ld|stp?|add|mul|subr?|divr?|comp?))l", "\\1", 8, false },
    { "movb[wlq]([sz])x", "mov\\1x", 1, false },
    { "movw[lq]([sz])x", "mov\\1x", 2, false },
    { "movlqsx", "movsxd", 4, false },
    { "movlqzx", "mov", 4, false },
    { "(v?)movo(?:u|a|)", "\\1movdqu", 0, false },
    { "imul3", "imul", 0, false },
    { "cmov[wlq](?:eq|ne|lt|le|gt|ge|hi|ls|cc|cs|mi|pl)", "cmovz", 0, false },
    { "(j|set)(?:mi|pl)", "\\1s", 0, false },
    { "movabs", "mov", 0, false },
    { "movd", "movq", 0, false },
    { "(movs|cmps)d_xmm", "\\1d", 0, false },
    { "(movs|cmps|stos|lods|scas|ins|outs)l", "\\1d", 0, false },
    { "(movs|cmps|stos|lods|scas|ins|outs|xlat)", "\\1b", 0, false },
    { "(pushf|popf|iret)", "\\1q", 0, false },
    { "(pushf|popf|pusha|popa|iret)", "\\1d", 0, false },
    { "sal", "shl", 0, false },
    { "retn", "ret", 0, false },
    { "cbtw", "cbw", 0, false },
    { "cwtl", "cwde", 0, false },
    { "cltq", "cdqe", 0, false },
    { "cwtd", "cwd", 0, false },
    { "cltd", "cdq", 0, false },
    { "cqto", "cqo", 0, false },
    { "wait", "fwait", 0, false },
    { "ud2a", "ud2", 0, false },
    { "f(stsw|stcw|stenv|save|clex|init)", "fn\\1", 0, false },
    { "(fu?com)pi", "\\1ip", 0, false },
    { "(v?cmp)[a-z_]{2,}([sp][sdh])", "\\1\\2", 0, true },
    { "vpcmp(?:eq|lt|le|neq|nlt|nle)(u?[bwdq])", "vpcmp\\1", 0, true },
    { "(v?pclmul)[lh]q[lh]qdq", "\\1qdq", 0, true },
};

// VTune adds x, y and z to vector instructions, and once added r to loads.
static const struct {
    const char *letters;
    uint16_t size;
} suffixes[] = {
    { "", 0 },   { "b", 1 },  { "w", 2 },  { "l", 4 },  { "q", 8 },  { "s", 4 },  { "t", 10 },
    { "x", 16 }, { "y", 32 }, { "z", 64 }, { "ll", 8 }, { "br", 1 }, { "wr", 2 }, { "lr", 4 },
};

struct Mnemonics {
    GHashTable *by_name;  // Zydis's names
    GHashTable *readings; // by printed name
    GRegex *any_alias, *aliases[G_N_ELEMENTS(aliases)];
};

static GRegex *whole_word_regex(const char *pattern)
{
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);

    return g_regex_new(whole, G_REGEX_RAW, 0, NULL);
}

Mnemonics *mnemonics_new(void)
{
    Mnemonics *mnemonics = g_new(Mnemonics, 1);
    g_autoptr(GString) any = g_string_new(NULL);

    mnemonics->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    mnemonics->readings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (unsigned i = ZYDIS_MNEMONIC_INVALID + 1; i <= ZYDIS_MNEMONIC_MAX_VALUE; i++)
        g_hash_table_insert(mnemonics->by_name, (gpointer)ZydisMnemonicGetString(i),
                            GUINT_TO_POINTER(i));
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        mnemonics->aliases[i] = whole_word_regex(aliases[i].pattern);
        g_string_append_printf(any, "%s%s", i ? "|" : "", aliases[i].pattern);
    }
    mnemonics->any_alias = whole_word_regex(any->str);
    return mnemonics;
}

void mnemonics_free(Mnemonics *mnemonics)
{
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        g_regex_unref(mnemonics->aliases[i]);
    g_regex_unref(mnemonics->any_alias);
    g_hash_table_unref(mnemonics->by_name);
    g_hash_table_unref(mnemonics->readings);
    g_free(mnemonics);
}

static const Prefix *find_prefix(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_equal(g_str_has_prefix(word, "rex.") ? "rex" : word, prefixes[i].word))
            return &prefixes[i];
    return NULL;
}

// A comma brings in a branch hint, as in `jne,pt`.
static void take_word(Head *head)
{
    const char *at = head->operands;
    size_t length = 0;

    for (; *at && !strchr(" \t;,", *at) && length < sizeof head->name; at++)
        head->name[length++] = g_ascii_tolower(*at);
    head->name[length < sizeof head->name ? length : 0] = '\0';
    if (g_str_has_prefix(at, ",pt") || g_str_has_prefix(at, ",pn"))
        at += 3;
    head->operands = at + strspn(at, " \t;");
}

Head mnemonic_head(const char *text)
{
    Head head = { .operands = text };

    for (size_t i = 0; i < ZYDIS_MAX_INSTRUCTION_LENGTH; i++) {
        take_word(&head);
        const Prefix *prefix = find_prefix(head.name);
        if (!prefix)
            break;
        head.prefixes |= prefix->attribute;
    }
    return head;
}

static void add_named(const Mnemonics *mnemonics, const char *name, MnemonicReading reading,
                      GArray *found)
{
    reading.mnemonic = GPOINTER_TO_UINT(g_hash_table_lookup(mnemonics->by_name, name));
    if (reading.mnemonic != ZYDIS_MNEMONIC_INVALID)
        g_array_append_val(found, reading);
}

static void add_with_aliases(const Mnemonics *mnemonics, const char *name, uint16_t size,
                             GArray *found)
{
    add_named(mnemonics, name, (MnemonicReading){ .size = size }, found);
    if (!g_regex_match(mnemonics->any_alias, name, 0, NULL))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        const Alias *alias = &aliases[i];
        g_autoptr(GMatchInfo) match = NULL;

        if (!g_regex_match(mnemonics->aliases[i], name, 0, &match))
            continue;
        g_autofree char *other = g_match_info_expand_references(match, alias->name, NULL);
        MnemonicReading reading = { .size = alias->size ?: size,
                                    .folds_immediate = alias->folds_immediate };
        add_named(mnemonics, other, reading, found);
    }
}

static void add_completions(const char *name, GArray *found)
{
    for (unsigned i = ZYDIS_MNEMONIC_INVALID + 1; i <= ZYDIS_MNEMONIC_MAX_VALUE; i++)
        if (found->len < MAX_READINGS && g_str_has_prefix(ZydisMnemonicGetString(i), name))
            g_array_append_val(found, ((MnemonicReading){ .mnemonic = i }));
}

static GArray *find_readings(const Mnemonics *mnemonics, const char *name)
{
    GArray *found = g_array_new(false, false, sizeof(MnemonicReading));
    size_t length = strlen(name);

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (!g_str_has_suffix(name, suffixes[i].letters))
            continue;
        g_autofree char *stem = g_strndup(name, length - strlen(suffixes[i].letters));
        add_with_aliases(mnemonics, stem, suffixes[i].size, found);
    }
    if (length == CUT_LENGTH)
        add_completions(name, found);
    return found;
}

const GArray *mnemonic_readings(Mnemonics *mnemonics, const char *name)
{
    GArray *readings = g_hash_table_lookup(mnemonics->readings, name);

    if (!readings) {
        if (g_hash_table_size(mnemonics->readings) == MAX_CACHED_NAMES)
            g_hash_table_remove_all(mnemonics->readings);
        readings = find_readings(mnemonics, name);
        g_hash_table_insert(mnemonics->readings, g_strdup(name), readings);
    }
    return readings;
}
