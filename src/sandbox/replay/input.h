// The next bytes of the files that a process is reading, so that a replay can go on past read().
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int fd;
    GBytes *ahead; // from the descriptor's position on; never empty
} InputFile;

// The result holds at most REPLAY_MAX_INPUTS InputFile. Only regular files are read, through a
// descriptor of unskid's own, so the process's position stays as it is.
GArray *input_files_of(pid_t tid);
