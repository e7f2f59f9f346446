#include "record/notes.h"

#include "base/clock.h"

struct Notes {
    GMutex lock;
    GCond posted;
    GArray *waiting;
    bool urgent;
};

static void clear_note(gpointer data)
{
    Note *note = data;

    g_free(note->text);
    g_free(note->stack_copy);
    g_clear_pointer(&note->maps, maps_free);
}

static GArray *new_array(void)
{
    GArray *array = g_array_new(false, false, sizeof(Note));

    g_array_set_clear_func(array, clear_note);
    return array;
}

Notes *notes_new(void)
{
    Notes *notes = g_new0(Notes, 1);

    notes->waiting = new_array();
    return notes;
}

void notes_free(Notes *notes)
{
    g_array_unref(notes->waiting);
    g_free(notes);
}

void notes_post(Notes *notes, Note note)
{
    g_mutex_lock(&notes->lock);
    note.time_ns = clock_now_ns();
    g_array_append_val(notes->waiting, note);
    if (note.kind == NOTE_WINDOW || note.kind == NOTE_END) {
        notes->urgent = true;
        g_cond_signal(&notes->posted);
    }
    g_mutex_unlock(&notes->lock);
}

GArray *notes_take(Notes *notes, uint64_t timeout_ns)
{
    gint64 end_us = g_get_monotonic_time() + (gint64)(timeout_ns / 1000);

    g_mutex_lock(&notes->lock);
    while (!notes->urgent && g_cond_wait_until(&notes->posted, &notes->lock, end_us))
        continue;

    GArray *taken = notes->waiting;
    notes->waiting = new_array();
    notes->urgent = false;
    g_mutex_unlock(&notes->lock);
    return taken;
}
