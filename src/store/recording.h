// The recording: a Profile in one SQLite file, written as the run goes.
//
// If the writer is killed or the disk fills, the file still holds every flush that ended, and
// needs no other file beside it. docs/internals/recording-format.md gives the schema and the
// limits.
#pragma once

#include "profile/profile.h"

typedef struct RecordingWriter RecordingWriter;

// Whether recording_create() should succeed. It changes nothing, so call it before the run.
bool recording_check_path(const char *path, GError **error);
// Starts a recording of `profile`, which must outlive the writer. An earlier file at `path`
// becomes `path`.old, so call this only once the program has started.
RecordingWriter *recording_create(const char *path, const Profile *profile, GError **error);
// Queues a sample for the next flush. Tallies are not stored: the loader counts these.
// `time_ns` is since the program started, and `period` is the sample's weight.
void recording_add_sample(RecordingWriter *writer, Sample sample, uint64_t time_ns,
                          uint64_t period);
// Stores the queued samples and all that the Profile has gained. Set `run.finished` before the
// last one. After a failure the writer stores nothing more, and every flush gives that error.
bool recording_flush(RecordingWriter *writer, GError **error);
// The program, or a second unskid, may have moved or deleted the file. Once `run.finished` is set,
// a flush follows it or writes it anew. After the last one, this sets `run.recording` to where it
// is, and warns if that is not where it was asked for.
void recording_note_location(const RecordingWriter *writer, Profile *profile);
// Does not flush.
void recording_close(RecordingWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_close)

// Whether a file that starts with these bytes is one for recording_load() to judge.
bool recording_has_magic(const void *start, size_t size);
// The bytes are untrusted, and not needed afterwards. In the result every id and enumeration is
// in range, though traces are still packed. Errors do not name the file.
Profile *recording_load(const void *data, size_t size, GError **error);
