#include "binary/types/names.h"

#include <glib.h>

enum {
    // Of units without hot code, read in search of definitions: some tens of milliseconds.
    MOST_SEARCHED_BYTES = 4 << 20,
    MOST_NAME_BYTES = 1024, // a longer name is cut; templates reach megabytes
    MOST_DECLARATORS = 8,   // pointers and qualifiers around one name
};

struct NameIndex {
    GStringChunk *strings;
    GHashTable *units;       // the entries of those indexed
    GHashTable *scopes;      // a type's entry to "std::chrono::", if it is not at the top level
    GHashTable *definitions; // a full name to Dwarf_Die
    GHashTable *globals;     // an ELF address to Dwarf_Die
    GHashTable *externals;   // a full name to Dwarf_Die
    Dwarf_CU *searched;      // the last unit read in search of a definition
    uint64_t searched_bytes;
};

NameIndex *names_new(void)
{
    NameIndex *names = g_new(NameIndex, 1);

    *names = (NameIndex){
        .strings = g_string_chunk_new(1 << 16),
        .units = g_hash_table_new(NULL, NULL),
        .scopes = g_hash_table_new(NULL, NULL),
        .definitions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .globals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .externals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
    };
    return names;
}

void names_free(NameIndex *names)
{
    g_hash_table_unref(names->units);
    g_hash_table_unref(names->scopes);
    g_hash_table_unref(names->definitions);
    g_hash_table_unref(names->globals);
    g_hash_table_unref(names->externals);
    g_string_chunk_free(names->strings);
    g_free(names);
}

static const char *join(NameIndex *names, const char *start, const char *end)
{
    char text[MOST_NAME_BYTES];

    g_strlcpy(text, start, sizeof text);
    g_strlcat(text, end, sizeof text);
    return g_string_chunk_insert_const(names->strings, text);
}

static void remember(GHashTable *table, gconstpointer key, const Dwarf_Die *die)
{
    if (!g_hash_table_contains(table, key))
        g_hash_table_insert(table, (gpointer)key, g_memdup2(die, sizeof *die));
}

static bool recall(GHashTable *table, gconstpointer key, Dwarf_Die *die)
{
    const Dwarf_Die *found = g_hash_table_lookup(table, key);

    if (found)
        *die = *found;
    return found;
}

static bool fixed_address(Dwarf_Die *die, Dwarf_Addr *elf_addr)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
        return false;
    *elf_addr = ops->number;
    if (ops->atom == DW_OP_addrx || ops->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
               dwarf_formaddr(&indexed, elf_addr) == 0;
    return ops->atom == DW_OP_addr;
}

void names_add_variable(NameIndex *names, Dwarf_Die *die)
{
    Dwarf_Addr elf_addr;

    if (fixed_address(die, &elf_addr))
        remember(names->globals, GSIZE_TO_POINTER(elf_addr), die);
}

// Where an entry is, while a unit is indexed.
typedef struct {
    const char *scope;
    unsigned depth;
    const void **visited;
} Nesting;

static void index_children(NameIndex *names, Dwarf_Die *parent, Nesting nesting);

static void index_inside(NameIndex *names, Dwarf_Die *die, const char *name, Nesting nesting)
{
    nesting.scope = name ? join(names, name, "::") : nesting.scope;
    nesting.depth++;
    index_children(names, die, nesting);
}

// A nested class that is defined outside its parent takes its scope from its declaration.
static const char *scope_of(NameIndex *names, Dwarf_Die *die, const char *otherwise)
{
    Dwarf_Die declaration;
    bool declared = entry_refers(die, DW_AT_specification, &declaration);

    return g_hash_table_lookup(names->scopes, declared ? declaration.addr : die->addr) ?: otherwise;
}

static void index_record(NameIndex *names, Dwarf_Die *die, Nesting nesting)
{
    const char *name = entry_name(die);

    if (name)
        name = join(names, scope_of(names, die, nesting.scope), name);
    if (name && !dwarf_hasattr(die, DW_AT_declaration))
        remember(names->definitions, name, die);
    index_inside(names, die, name, nesting);
}

static void index_variable(NameIndex *names, Dwarf_Die *die, const char *scope)
{
    if (!dwarf_hasattr(die, DW_AT_declaration))
        names_add_variable(names, die);
    else if (entry_name(die))
        remember(names->externals, join(names, scope, entry_name(die)), die);
}

static void index_entry(NameIndex *names, Dwarf_Die *die, Nesting nesting)
{
    int tag = dwarf_tag(die);
    bool is_record = entry_is_record(die);

    if (*nesting.scope && (is_record || tag == DW_TAG_enumeration_type))
        g_hash_table_insert(names->scopes, die->addr, (gpointer)nesting.scope);
    if (is_record)
        index_record(names, die, nesting);
    else if (tag == DW_TAG_variable)
        index_variable(names, die, nesting.scope);
    else if (tag == DW_TAG_namespace)
        index_inside(names, die,
                     entry_name(die) ? join(names, nesting.scope, entry_name(die)) : NULL, nesting);
}

static void index_children(NameIndex *names, Dwarf_Die *parent, Nesting nesting)
{
    Children children = children_of(parent, nesting.visited);

    while (nesting.depth < ENTRY_MAX_DEPTH && children_next(&children))
        index_entry(names, &children.die, nesting);
}

void names_add_unit(NameIndex *names, Dwarf_Die *die)
{
    Dwarf_Die unit;
    const void *visited = NULL;

    if (dwarf_diecu(die, &unit, NULL, NULL) && g_hash_table_add(names->units, unit.addr))
        index_children(names, &unit, (Nesting){ "", 0, &visited });
}

static const char *spell(NameIndex *names, Dwarf_Die *die, unsigned depth);

static const char *spell_target(NameIndex *names, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Die target;

    if (depth == MOST_DECLARATORS)
        return NULL;
    return entry_refers(die, DW_AT_type, &target) ? spell(names, &target, depth + 1) : "void";
}

static const char *spell_pointer(NameIndex *names, Dwarf_Die *die, unsigned depth)
{
    const char *target = spell_target(names, die, depth);

    if (!target)
        return NULL;
    if (dwarf_tag(die) != DW_TAG_pointer_type)
        return join(names, target, " &");
    return join(names, target, g_str_has_suffix(target, "*") ? "*" : " *");
}

static const char *spell(NameIndex *names, Dwarf_Die *die, unsigned depth)
{
    const char *name = entry_name(die);

    if (name) {
        names_add_unit(names, die);
        return join(names, scope_of(names, die, ""), name);
    }
    switch (dwarf_tag(die)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return spell_pointer(names, die, depth);
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return spell_target(names, die, depth);
    case DW_TAG_subroutine_type:
        return "function";
    default:
        return NULL;
    }
}

const char *names_of_type(NameIndex *names, Dwarf_Die *die)
{
    return spell(names, die, 0);
}

static bool search_another_unit(NameIndex *names, Dwarf *dwarf)
{
    Dwarf_Die unit;
    Dwarf_Off end;
    Dwarf_CU *next;

    if (names->searched_bytes > MOST_SEARCHED_BYTES ||
        dwarf_get_units(dwarf, names->searched, &next, NULL, NULL, &unit, NULL) != 0 || !unit.addr)
        return false;
    names->searched = next;
    if (g_hash_table_contains(names->units, unit.addr))
        return true;
    Dwarf_Off start = dwarf_dieoffset(&unit) - dwarf_cuoffset(&unit);
    if (dwarf_nextcu(dwarf, start, &end, NULL, NULL, NULL, NULL) != 0)
        return false;
    names->searched_bytes += end - start;
    names_add_unit(names, &unit);
    return true;
}

// C++ compilers describe a class in one unit only, and one name means one class. In C, two units
// may give one name to different structs.
static bool has_one_definition_rule(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool names_find_class(NameIndex *names, const char *name, Dwarf_Die *die)
{
    while (!recall(names->definitions, name, die))
        if (!search_another_unit(names, dwarf_cu_getdwarf(die->cu)))
            return false;
    return true;
}

bool names_find_definition(NameIndex *names, Dwarf_Die *die)
{
    if (entry_refers(die, DW_AT_signature, die))
        return true;

    const char *name = names_of_type(names, die);
    return name && has_one_definition_rule(die) && names_find_class(names, name, die);
}

bool names_find_global(NameIndex *names, uint64_t elf_addr, const char *symbol, Dwarf_Die *die)
{
    return recall(names->globals, GSIZE_TO_POINTER(elf_addr), die) ||
           (symbol && recall(names->externals, symbol, die));
}
