// Questions about a Profile that its public tables answer.
#include "base/utf8.h"
#include "profile/profile.h"

const ListingRow *profile_listing_row(const Profile *profile, SiteId site)
{
    return site < profile->listing->len ? &g_array_index(profile->listing, ListingRow, site) : NULL;
}

// Generated code that replaces other code is another function.
static bool adjoins(const Site *at, const Site *next)
{
    return at->length && next->length && next->object == at->object && at->function != NO_ID &&
           next->function == at->function && next->elf_addr == at->elf_addr + at->length;
}

SiteId profile_site_after(const Profile *profile, SiteId site)
{
    const ListingRow *row = profile_listing_row(profile, site);
    const Site *at = profile_site(profile, site);

    if (row)
        return row->next;
    if (site + 1 < profile->sites->len && adjoins(at, at + 1))
        return site + 1;
    return at->length ? profile_find_site(profile, at->object, at->elf_addr + at->length) : NO_ID;
}

SiteId profile_site_before(const Profile *profile, SiteId site)
{
    const Site *at = profile_site(profile, site);

    // Sites are mostly added in address order, and a listing's always are.
    if (site && profile_site_after(profile, site - 1) == site)
        return site - 1;
    for (unsigned length = 1; length <= INSN_MAX_BYTES; length++) {
        SiteId before = profile_find_site(profile, at->object, at->elf_addr - length);

        if (before != NO_ID && profile_site_after(profile, before) == site)
            return before;
    }
    return NO_ID;
}

SiteId profile_branch_target(const Profile *profile, SiteId site, const Insn *insn)
{
    const ListingRow *row = profile_listing_row(profile, site);
    const Site *at = profile_site(profile, site);

    if (!insn_is_direct_branch(insn))
        return NO_ID;
    if (row)
        return row->target;
    return profile_find_site(profile, at->object,
                             at->elf_addr + at->length + (uint64_t)insn->immediate);
}

// A large global can exceed the anonymous mapping that holds all but its first page. A thread's
// stack is known as one only in that thread's windows.
static bool says_more(const Region *region, const Region *other)
{
    if ((region->kind == REGION_VARIABLE) != (other->kind == REGION_VARIABLE))
        return region->kind == REGION_VARIABLE;
    if ((region->kind == REGION_STACK) != (other->kind == REGION_STACK))
        return region->kind == REGION_STACK;
    return region->end - region->start <= other->end - other->start;
}

const Region *profile_find_region(const Profile *profile, SpaceId space, uint64_t runtime_addr)
{
    const Region *best = NULL;

    for (guint i = 0; i < profile->regions->len; i++) {
        const Region *region = &g_array_index(profile->regions, Region, i);

        if (region->space == space && region->start <= runtime_addr && runtime_addr < region->end &&
            (!best || says_more(region, best)))
            best = region;
    }
    return best;
}

const char *profile_function_name(const Profile *profile, SiteId site)
{
    FunctionId function = profile_site(profile, site)->function;

    return function == NO_ID ? NULL : profile_function(profile, function)->name;
}

const Frame *profile_source_frame(const Profile *profile, SiteId site)
{
    FrameId id = profile_site(profile, site)->frame;
    const Frame *frame = id == NO_ID ? NULL : profile_frame(profile, id);

    return frame && frame->file != NO_ID && frame->line ? frame : NULL;
}

bool profile_decode(const Profile *profile, SiteId site, Insn *insn)
{
    const Site *at = profile_site(profile, site);

    return insn_decode(at->bytes, at->length, profile_object(profile, at->object)->bits, insn);
}

InsnText profile_site_text(const Profile *profile, SiteId site, InsnSyntax syntax)
{
    const ListingRow *row = profile_listing_row(profile, site);
    const Site *at = profile_site(profile, site);
    InsnText result = { "" };

    if (row) {
        g_autofree char *text = utf8_clip(row->text, SIZE_MAX, sizeof result.text - 1);

        g_strlcpy(result.text, text, sizeof result.text);
    } else if (at->length) {
        result = insn_format(at->bytes, at->length, profile_object(profile, at->object)->bits,
                             at->elf_addr, syntax);
    }
    return result;
}

unsigned profile_run_count(const Profile *profile)
{
    return MAX(profile->repeats->len, 1);
}

uint32_t profile_run_of_thread(const Profile *profile, ThreadId thread)
{
    guint low = 0, high = profile->repeats->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (g_array_index(profile->repeats, Repeat, middle).thread_count <= thread)
            low = middle + 1;
        else
            high = middle;
    }
    return low < profile->repeats->len ? low : NO_ID;
}
