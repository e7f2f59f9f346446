// Closes unskid's copies of the descriptors that the program has inherited.
//
// While unskid holds one, the reader of a pipe gets no end of file, its writer no SIGPIPE, and a
// flock() stays held, though the program has closed its own.
#pragma once

#include <stdbool.h>

// Call it once the program has forked. Standard error stays, for the report, and so do descriptors
// for the files that unskid is to write; a path may be NULL, or "-" for standard output. If the
// program `runs_again`, all that the next run will need stays too.
void descriptors_drop(const char *recording_path, const char *report_path, bool runs_again);
