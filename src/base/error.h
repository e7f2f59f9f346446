// The project's GError domain. Only cli/ prints an error; callers on the way add context.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define UNSKID_ERROR unskid_error_quark()

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,          // the command line is wrong
    ERROR_BAD_INPUT,      // a file is damaged, foreign or past a limit
    ERROR_REFUSED,        // the host does not allow it
    ERROR_NOT_FOUND,      // the program to run does not exist
    ERROR_NOT_EXECUTABLE, // the program to run exists but cannot be run
} ErrorCode;

GQuark unskid_error_quark(void);

// Both return false, so that a caller can `return error_set(...)`.
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Appends errno's text. The code is ERROR_REFUSED for EPERM and EACCES, else ERROR_FAILED.
bool error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
// What to append to errno's text if a resource limit may be the cause, or else "". It allocates
// nothing.
const char *error_limit_hint(int number);
