// What the supervisor tells the collector, and the box that it leaves it in.
#pragma once

#include "base/maps.h"
#include "record/stack_copy.h"
#include "target/ptrace/tracer.h"

typedef enum {
    NOTE_NEWS,
    NOTE_MAPS,
    NOTE_NAME,
    NOTE_SAMPLE,
    NOTE_WINDOW, // it has run, and waits for windows_store()
    NOTE_WARNING,
    NOTE_END, // the last
} NoteKind;

typedef struct {
    NoteKind kind;
    pid_t pid, tid;
    uint64_t time_ns;      // when it was posted; the thread had not run on by then
    char *text;            // NOTE_NAME, NOTE_WARNING
    Maps *maps;            // NOTE_WINDOW; NOTE_MAPS, unless the collector is to read them
    StackCopy *stack_copy; // NOTE_WINDOW, and NOTE_SAMPLE for -g
    union {
        TaskNews news;
        struct {
            uint64_t runtime_addr, cpu_ns;
            SampleKind kind;
        } sample;
        struct {
            uint64_t span_ns, pause_ns;
            struct WindowJob *job;
        } window;
        TracerOutcome outcome;
    };
} Note;

typedef struct Notes Notes;

Notes *notes_new(void);
void notes_free(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_free)

// Takes over what the note points to.
void notes_post(Notes *notes, Note note);
// All the notes so far, as an array of Note that frees them. It waits for the time, unless one of
// them is urgent: waking for each sample would take a CPU from the program.
GArray *notes_take(Notes *notes, uint64_t timeout_ns);
