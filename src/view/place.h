// Where an instruction is, in the words that every format uses.
#pragma once

#include "report/own_code.h"

// One level of inlining. Members are NULL or 0 where unknown.
typedef struct {
    const char *function;
    const char *path;
    FileId file; // or NO_ID
    uint32_t line;
    FrameId inlined_at; // or NO_ID
} Place;

// The innermost level.
Place place_of(const Profile *profile, SiteId site);
Place place_of_frame(const Profile *profile, FrameId id);
Place place_of_level(const Profile *profile, CodeLevel level);
// Moves to the call that this level was inlined into. Returns false at the outermost.
bool place_step_out(const Profile *profile, Place *place);
// The innermost level that is not in a header of the system or the compiler, or else the outermost.
Place place_in_own_code(const Profile *profile, Place place);
// The level of `place` in the innermost inlined call that also holds `other`.
Place place_enclosing(const Profile *profile, Place place, Place other);

const Object *place_object(const Profile *profile, SiteId site);
// The last part of a path; "[unknown]" for NULL.
const char *place_base_name(const char *path);
// False for a listing's row that printed none.
bool place_has_address(const Profile *profile, SiteId site);
// The line's text without its indentation, or NULL.
const char *place_source_text(const Profile *profile, Place place);
// Why a file's lines are not shown ("source not found"), or NULL if they are.
const char *place_source_problem(const Profile *profile, FileId file);

// The function that holds the site: its symbol, or "libc.so.6+0x29d00" if it has none, or the
// object alone where no function is known. The caller frees this and the rest.
char *place_routine_name(const Profile *profile, SiteId site);
// The same without template arguments and parameters, if they make it long.
char *place_routine_label(const Profile *profile, SiteId site);
// "probe()  table.c:88"
char *place_label(Place place);
// The same for one of a site's levels, with "libc.so.6+0x29d1f" for a line that is unknown.
char *place_level_label(const Profile *profile, SiteId site, Place place);
// That of its innermost level.
char *place_site_label(const Profile *profile, SiteId site);
