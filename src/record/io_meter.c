#include "record/io_meter.h"

#include "target/task.h"

typedef struct {
    uint64_t first_ns, last_ns; // 0 until it has been read
    IoCounts first, last;
    bool noted;
} IoReadings;

struct IoMeter {
    GArray *by_thread; // IoReadings
    GArray *noted;     // ThreadId
};

IoMeter *io_meter_new(void)
{
    IoMeter *meter = g_new(IoMeter, 1);

    *meter = (IoMeter){ g_array_new(false, true, sizeof(IoReadings)),
                        g_array_new(false, false, sizeof(ThreadId)) };
    return meter;
}

void io_meter_free(IoMeter *meter)
{
    g_array_unref(meter->by_thread);
    g_array_unref(meter->noted);
    g_free(meter);
}

static IoReadings *readings_of(const IoMeter *meter, ThreadId thread)
{
    return &g_array_index(meter->by_thread, IoReadings, thread);
}

void io_meter_note(IoMeter *meter, ThreadId thread)
{
    if (thread >= meter->by_thread->len)
        g_array_set_size(meter->by_thread, thread + 1);
    if (!readings_of(meter, thread)->noted)
        g_array_append_val(meter->noted, thread);
    readings_of(meter, thread)->noted = true;
}

void io_meter_read(IoMeter *meter, const Profile *profile, uint64_t time_ns)
{
    for (guint i = 0; i < meter->noted->len; i++) {
        ThreadId thread = g_array_index(meter->noted, ThreadId, i);
        IoReadings *readings = readings_of(meter, thread);

        readings->noted = false;
        if (!task_io(profile_thread(profile, thread)->tid, &readings->last))
            continue;
        readings->last_ns = time_ns;
        if (!readings->first_ns) {
            readings->first_ns = time_ns;
            readings->first = readings->last;
        }
    }
    g_array_set_size(meter->noted, 0);
}

void io_meter_finish(const IoMeter *meter, Profile *profile)
{
    for (ThreadId thread = 0; thread < meter->by_thread->len; thread++) {
        const IoReadings *readings = readings_of(meter, thread);
        const IoCounts *first = &readings->first, *last = &readings->last;
        ThreadIo row = { thread,
                         readings->first_ns,
                         readings->last_ns,
                         { last->reads - first->reads, last->read_bytes - first->read_bytes,
                           last->writes - first->writes,
                           last->written_bytes - first->written_bytes } };

        // Counts fall only if the id has passed to another thread.
        if (row.end_ns > row.start_ns && last->reads >= first->reads &&
            last->writes >= first->writes)
            g_array_append_val(profile->thread_io, row);
    }
}
