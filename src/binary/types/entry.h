// Small questions about one DWARF entry, which the files of this folder share.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

// Deeper than any compiler nests entries or types; it bounds recursion on hostile input.
#define ENTRY_MAX_DEPTH 128

// These three also look in the entry that this one completes or is an inlined copy of.
static inline const char *entry_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

static inline bool entry_refers(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static inline uint64_t entry_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value
                                                                                     : otherwise;
}

static inline bool entry_is_record(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// Walks the children of an entry. A walk of a whole tree shares `visited`, which only moves
// forward, so that false sibling links cannot make it read an entry twice.
typedef struct {
    Dwarf_Die die;
    const void **visited;
    bool started;
} Children;

static inline Children children_of(const Dwarf_Die *parent, const void **visited)
{
    return (Children){ *parent, visited, false };
}

static inline bool children_next(Children *children)
{
    int result = children->started ? dwarf_siblingof(&children->die, &children->die)
                                   : dwarf_child(&children->die, &children->die);

    children->started = true;
    if (result != 0 || (uintptr_t)children->die.addr <= (uintptr_t)*children->visited)
        return false;
    *children->visited = children->die.addr;
    return true;
}
