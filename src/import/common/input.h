// Reads from files and pipes, which may give fewer bytes at a time than were asked for.
#pragma once

#include "base/descriptor.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Gives the number of bytes read, which is under `size` only at the end of the input; or -1.
ssize_t input_read(int fd, void *buffer, size_t size, GError **error);
// Appends to `bytes` until it holds `most` or the input ends.
bool input_append(int fd, GByteArray *bytes, size_t most, GError **error);
// Copies `head` and the rest of the input to a temporary file that has no name. Gives it, or -1.
Descriptor input_spool(int fd, const GByteArray *head, GError **error);
