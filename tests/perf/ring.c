#include "perf/ring.h"

#include <inttypes.h>

void ring_add_event(Ring *ring, struct perf_event_attr attr)
{
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    attr.sample_id_all = true;

    EventId event = perf_feed_add_event(ring->feed, &attr, NULL);
    perf_feed_add_id(ring->feed, event, event + 1);
}

Ring ring_start(struct perf_event_attr attr)
{
    Ring ring = { .profile = profile_new(ORIGIN_PERF_DATA) };

    ring.capture = capture_new_offline(ring.profile, "/nonexistent", NULL);
    ring.feed = perf_feed_new(ring.profile, ring.capture);
    ring_add_event(&ring, attr);
    ring_map(&ring, RING_PID, "/app", 1);
    return ring;
}

void ring_clear(Ring *ring)
{
    perf_feed_free(ring->feed);
    capture_free(ring->capture);
    profile_free(ring->profile);
}

void ring_push_words(Ring *ring, uint32_t type, uint16_t misc, const uint64_t *words, size_t size)
{
    struct perf_event_header header = { type, misc, (uint16_t)(sizeof header + size) };
    g_autoptr(GByteArray) record = g_byte_array_new();

    g_byte_array_append(record, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(record, (const uint8_t *)words, (guint)size);
    perf_feed_push(ring->feed, record->data, record->len);
}

uint64_t ring_text(const char *text)
{
    uint64_t word = 0;

    g_strlcpy((char *)&word, text, sizeof word);
    return word;
}

void ring_map(Ring *ring, int32_t pid, const char *path, uint64_t time_ns)
{
    RING_NOTE(ring, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, time_ns, (uint32_t)pid, 0x1000, 0x1000,
              0x1000, ring_text(path));
}

static void describe(GString *text, const Profile *profile, const Tally *tally)
{
    static const char *const kinds[] = { "skidded", "exact", "syscall", "fault", "kernel" };
    const Site *site = profile_site(profile, tally->sample.site);
    const Object *object = profile_object(profile, site->object);

    g_string_append(text, profile_event(profile, tally->sample.event)->name);
    if (object->kind == OBJECT_FILE)
        g_string_append_printf(text, " %s %" PRIx64, object->path, site->elf_addr);
    else
        g_string_append(text, object->kind == OBJECT_KERNEL ? " in-kernel" : " nowhere");
    g_string_append_printf(text, " %s x%g", kinds[tally->sample.kind], tally->weight);
    for (StackId id = tally->sample.stack; id != NO_ID; id = profile_stack(profile, id)->caller)
        g_string_append_printf(text, " < %" PRIx64,
                               profile_site(profile, profile_stack(profile, id)->call)->elf_addr);
    g_string_append_c(text, '\n');
}

const char *ring_tallies(Ring *ring)
{
    g_autoptr(GString) text = g_string_new(NULL);

    perf_feed_finish(ring->feed);
    for (guint i = 0; i < ring->profile->tallies->len; i++)
        describe(text, ring->profile, ring->profile->tallies->pdata[i]);
    return profile_intern(ring->profile, text->str);
}

bool ring_warned_of(const Ring *ring, const char *text)
{
    for (guint i = 0; i < ring->profile->warnings->len; i++)
        if (strstr(ring->profile->warnings->pdata[i], text))
            return true;
    return false;
}
