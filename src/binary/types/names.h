// What only a whole compilation unit tells: the namespaces around a type, where a declared type
// is defined, and the global variables. A unit is indexed when something in it is first asked for.
#pragma once

#include "binary/types/entry.h"

typedef struct NameIndex NameIndex;

NameIndex *names_new(void);
void names_free(NameIndex *names);

// Indexes the unit that holds the entry, unless that has been done.
void names_add_unit(NameIndex *names, Dwarf_Die *die);
// Notes a variable if it has a fixed address. A unit's index leaves out those inside functions.
void names_add_variable(NameIndex *names, Dwarf_Die *die);

// The type as the source would write it, without qualifiers; NULL if it is anonymous. The index
// owns the string.
const char *names_of_type(NameIndex *names, Dwarf_Die *die);
// Replaces a declaration with its definition, if one can be found.
bool names_find_definition(NameIndex *names, Dwarf_Die *die);
// Replaces any entry with the definition of a C++ class in the same file, if one can be found.
bool names_find_class(NameIndex *names, const char *name, Dwarf_Die *die);
// The global that starts at the address, or else the external one that is declared as `symbol`.
bool names_find_global(NameIndex *names, uint64_t elf_addr, const char *symbol, Dwarf_Die *die);
