// What a program inherits besides its standard streams, and whether a second run can have it too.
//
// A file that is open for reading can be wound back. Whatever the first run takes from a pipe is
// gone, and whatever it writes to a descriptor would be written again. Shells and CI runners leak
// descriptors that the program never touches, so one is an obstacle only once it has been used.
#pragma once

#include <glib.h>

typedef struct Inherited Inherited;

// Looks at unskid's descriptors and at the program's arguments. Call it before the first run.
Inherited *inherited_new(char *const *argv);
void inherited_free(Inherited *inherited);

// A clause that says why the program cannot run again, or NULL. The caller frees it.
char *inherited_find_obstacle(const Inherited *inherited);
// Puts each input file, standard input included, back where it was before the first run.
void inherited_rewind(const Inherited *inherited);
