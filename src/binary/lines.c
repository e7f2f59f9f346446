#include "binary/lines.h"

#include "binary/demangle.h"
#include "binary/elf_file.h"
#include "binary/line_header.h"
#include "binary/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { NO_SCOPE = -1, MAX_DIE_DEPTH = 256 };

// A function, or one inlined copy of it.
typedef struct {
    Dwarf_Die die;
    int32_t caller; // the scope that it was inlined into, or NO_SCOPE
    bool described; // the fields below are filled in
    const char *function;
    const char *call_path;
    uint32_t call_line;
} DwarfScope;

typedef struct {
    Dwarf_Die die;
    GArray *scopes;       // DwarfScope; NULL until the unit is indexed
    GArray *scope_ranges; // their values index `scopes`
} CompileUnit;

struct Lines {
    const ElfFile *file;
    GArray *units;       // CompileUnit
    GArray *unit_ranges; // their values index `units`
    GHashTable *paths;   // libdw's string to ours
    GStringChunk *strings;
};

// Linkers leave the ranges of discarded code at address 0.
static bool add_ranges(GArray *ranges, Dwarf_Die *die, uint32_t value)
{
    guint before = ranges->len;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start)
            ranges_add(ranges, start, end, value);
    }
    return ranges->len > before;
}

static void clear_unit(gpointer data)
{
    CompileUnit *unit = data;

    g_clear_pointer(&unit->scopes, g_array_unref);
    g_clear_pointer(&unit->scope_ranges, g_array_unref);
}

// The units' own ranges are used because clang leaves .debug_aranges out.
Lines *lines_new(Dwarf *dwarf, const ElfFile *file)
{
    Lines *lines = g_new(Lines, 1);
    CompileUnit unit = { 0 };

    *lines = (Lines){ file, g_array_new(false, false, sizeof(CompileUnit)), ranges_new(),
                      g_hash_table_new(NULL, NULL), g_string_chunk_new(4096) };
    g_array_set_clear_func(lines->units, clear_unit);
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0;) {
        if (unit.die.addr && add_ranges(lines->unit_ranges, &unit.die, lines->units->len))
            g_array_append_val(lines->units, unit);
    }
    ranges_sort(lines->unit_ranges);
    return lines;
}

void lines_free(Lines *lines)
{
    g_array_unref(lines->units);
    g_array_unref(lines->unit_ranges);
    g_hash_table_unref(lines->paths);
    g_string_chunk_free(lines->strings);
    g_free(lines);
}

// Returns the scope that the entry's children are in.
static int32_t add_scope(CompileUnit *unit, Dwarf_Die *die, int32_t enclosing)
{
    int tag = dwarf_tag(die);
    DwarfScope scope = { .die = *die, .caller = tag == DW_TAG_subprogram ? NO_SCOPE : enclosing };

    if ((tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) ||
        !add_ranges(unit->scope_ranges, die, unit->scopes->len))
        return enclosing;
    return (int32_t)g_array_append_val(unit->scopes, scope)->len - 1;
}

// `visited` only moves forward, so false sibling links cannot make an entry be read twice.
static void index_children(CompileUnit *unit, Dwarf_Die *parent, int32_t scope, unsigned depth,
                           const void **visited)
{
    Dwarf_Die die;

    if (depth > MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (die.addr <= *visited)
            return;
        *visited = die.addr;
        index_children(unit, &die, add_scope(unit, &die, scope), depth + 1, visited);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void index_unit(CompileUnit *unit)
{
    const void *visited = unit->die.addr;

    unit->scopes = g_array_new(false, false, sizeof(DwarfScope));
    unit->scope_ranges = ranges_new();
    index_children(unit, &unit->die, NO_SCOPE, 0, &visited);
    ranges_sort(unit->scope_ranges);
}

static CompileUnit *unit_at(Lines *lines, uint64_t elf_addr)
{
    const Range *range = ranges_find(lines->unit_ranges, elf_addr);

    return range ? &g_array_index(lines->units, CompileUnit, range->value) : NULL;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// Returns UINT64_MAX if the entry lacks it.
static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : UINT64_MAX;
}

static const char *full_path(Lines *lines, CompileUnit *unit, const char *name)
{
    char *path = name ? g_hash_table_lookup(lines->paths, name) : NULL;

    if (name && !path) {
        const char *dir = g_path_is_absolute(name) ? "/" : string_of(&unit->die, DW_AT_comp_dir);
        g_autofree char *full =
            dir && g_path_is_absolute(dir) ? g_canonicalize_filename(name, dir) : g_strdup(name);

        path = g_string_chunk_insert_const(lines->strings, full);
        g_hash_table_insert(lines->paths, (gpointer)name, path);
    }
    return path;
}

static const char *function_name(Lines *lines, Dwarf_Die *die)
{
    const char *symbol = string_of(die, DW_AT_linkage_name);
    g_autofree char *readable = symbol ? demangle(symbol) : NULL;
    const char *name = readable ? readable : string_of(die, DW_AT_name);

    return name ? g_string_chunk_insert_const(lines->strings, name) : NULL;
}

static const DwarfScope *described_scope(Lines *lines, CompileUnit *unit, int32_t index)
{
    DwarfScope *scope = &g_array_index(unit->scopes, DwarfScope, index);
    Dwarf_Files *files;

    if (scope->described)
        return scope;
    Dwarf_Word line = number_of(&scope->die, DW_AT_call_line);
    scope->described = true;
    scope->function = function_name(lines, &scope->die);
    scope->call_line = line <= INT32_MAX ? (uint32_t)line : 0;
    if (dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        scope->call_path = full_path(
            lines, unit, dwarf_filesrc(files, number_of(&scope->die, DW_AT_call_file), NULL, NULL));
    return scope;
}

static SourcePlace place_of(Lines *lines, CompileUnit *unit, uint64_t elf_addr)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, elf_addr);
    int line;

    if (!row || dwarf_lineno(row, &line) != 0)
        return (SourcePlace){ 0 };
    return (SourcePlace){ .path = full_path(lines, unit, dwarf_linesrc(row, NULL, NULL)),
                          .line = (uint32_t)MAX(line, 0) };
}

size_t lines_find(Lines *lines, uint64_t elf_addr, SourcePlace places[LINES_MAX_PLACES])
{
    CompileUnit *unit = unit_at(lines, elf_addr);
    size_t count = 1;

    if (!unit)
        return 0;
    if (!unit->scopes)
        index_unit(unit);
    places[0] = place_of(lines, unit, elf_addr);

    const Range *range = ranges_find(unit->scope_ranges, elf_addr);
    for (int32_t index = range ? (int32_t)range->value : NO_SCOPE; index != NO_SCOPE;) {
        const DwarfScope *scope = described_scope(lines, unit, index);

        places[count - 1].function = scope->function;
        index = count < LINES_MAX_PLACES ? scope->caller : NO_SCOPE;
        if (index != NO_SCOPE)
            places[count++] = (SourcePlace){ .path = scope->call_path, .line = scope->call_line };
    }
    return range || places[0].path ? count : 0;
}

const void *lines_function_entry(Lines *lines, uint64_t elf_addr)
{
    CompileUnit *unit = unit_at(lines, elf_addr);

    if (unit && !unit->scopes)
        index_unit(unit);

    const Range *range = unit ? ranges_find(unit->scope_ranges, elf_addr) : NULL;
    const DwarfScope *scope = range ? &g_array_index(unit->scopes, DwarfScope, range->value) : NULL;
    while (scope && scope->caller != NO_SCOPE)
        scope = &g_array_index(unit->scopes, DwarfScope, scope->caller);
    return scope ? &scope->die : NULL;
}

bool lines_address_of(Lines *lines, bool (*matches)(const char *, const char *), const char *name,
                      uint64_t line, uint64_t *elf_addr)
{
    for (guint i = 0; i < lines->units->len; i++) {
        CompileUnit *unit = &g_array_index(lines->units, CompileUnit, i);
        Dwarf_Lines *rows;
        size_t count;

        if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
            continue;
        for (size_t n = 0; n < count; n++) {
            Dwarf_Line *row = dwarf_onesrcline(rows, n);
            int number;

            if (dwarf_lineno(row, &number) == 0 && (uint64_t)number == line &&
                matches(full_path(lines, unit, dwarf_linesrc(row, NULL, NULL)), name) &&
                dwarf_lineaddr(row, elf_addr) == 0 && unit_at(lines, *elf_addr) == unit)
                return true;
        }
    }
    return false;
}

ChecksumVerdict lines_check_md5(Lines *lines, uint64_t elf_addr, const uint8_t md5[LINES_MD5_BYTES])
{
    CompileUnit *unit = unit_at(lines, elf_addr);
    GElf_Shdr header;
    Elf_Data *data = elf_file_section_data(lines->file, ".debug_line", &header);

    if (!unit || !data)
        return CHECKSUM_ABSENT;
    Cursor table = cursor_over(data->d_buf, data->d_size);
    cursor_take(&table, number_of(&unit->die, DW_AT_stmt_list));
    return line_header_check_md5(table, md5);
}
