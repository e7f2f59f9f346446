// A SQLite database whose commits survive SIGKILL and a full disk with no journal beside it.
//
// SQLite's writes are held back. recording_file_publish() appends the new pages, which no reader
// looks at yet, and after them a copy of the pages that are about to be overwritten. Only then
// does it overwrite those, and cut the copy off. A reader that finds a whole copy applies it.
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

typedef struct RecordingFile RecordingFile;

// Takes over `fd`, which is an empty file.
RecordingFile *recording_file_new(int fd);
void recording_file_free(RecordingFile *file);
// It belongs to the file.
sqlite3 *recording_file_database(const RecordingFile *file);
int recording_file_descriptor(const RecordingFile *file);
// Whether someone else has changed its length since it was last published.
bool recording_file_was_overwritten(const RecordingFile *file);
// Writes out the transactions that have been committed. Returns false with errno set.
bool recording_file_publish(RecordingFile *file);

// If the writer stopped while it was overwriting pages, the database as it would have left it;
// otherwise NULL.
GBytes *recording_file_recover(const void *data, size_t size);
