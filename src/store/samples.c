// A batch is one zstd frame. Inside are seven columns of little-endian 64-bit numbers, each
// stored as eight planes: the first byte of every number, then the second, and so on. Most planes
// are constant, and compress to nothing.
#include "store/samples.h"

#include <zstd.h>

enum {
    FIELD_TIME,
    FIELD_PERIOD,
    FIELD_EVENT,
    FIELD_THREAD,
    FIELD_SITE,
    FIELD_STACK,
    FIELD_KIND,
    FIELD_COUNT
};
enum { PLANE_COUNT = FIELD_COUNT * sizeof(uint64_t), COMPRESSION_LEVEL = 3 };

SampleBatch samples_pack(const RawSample *samples, size_t count)
{
    g_autofree uint8_t *planes = g_malloc(count * PLANE_COUNT);
    size_t size = ZSTD_compressBound(count * PLANE_COUNT);
    void *packed = g_malloc(size);
    uint64_t last_us = 0;

    for (size_t i = 0; i < count; i++) {
        Sample sample = samples[i].sample;
        uint64_t time_us = samples[i].time_ns / 1000;
        uint64_t fields[FIELD_COUNT] = { time_us - last_us, samples[i].period, sample.event,
                                         sample.thread,     sample.site,       sample.stack,
                                         sample.kind };

        for (size_t plane = 0; plane < PLANE_COUNT; plane++)
            planes[plane * count + i] = (uint8_t)(fields[plane / 8] >> plane % 8 * 8);
        last_us = time_us;
    }
    size = ZSTD_compress(packed, size, planes, count * PLANE_COUNT, COMPRESSION_LEVEL);
    g_assert(!ZSTD_isError(size));
    return (SampleBatch){ (uint32_t)count, g_bytes_new_take(packed, size) };
}

static bool is_id_or_none(uint64_t id, const GArray *table)
{
    return id < table->len || id == NO_ID;
}

static bool tally(Profile *profile, const uint64_t fields[FIELD_COUNT])
{
    if (fields[FIELD_EVENT] >= profile->events->len || fields[FIELD_SITE] >= profile->sites->len ||
        !is_id_or_none(fields[FIELD_THREAD], profile->threads) ||
        !is_id_or_none(fields[FIELD_STACK], profile->stacks) || fields[FIELD_KIND] > SAMPLE_KERNEL)
        return false;
    profile_add_samples(profile,
                        (Sample){ (EventId)fields[FIELD_EVENT], (ThreadId)fields[FIELD_THREAD],
                                  (SiteId)fields[FIELD_SITE], (StackId)fields[FIELD_STACK],
                                  (SampleKind)fields[FIELD_KIND] },
                        1, (double)fields[FIELD_PERIOD]);
    return true;
}

bool samples_tally(Profile *profile, const void *batch)
{
    const SampleBatch *row = batch;
    size_t count = row->count, size = count * PLANE_COUNT;
    g_autofree uint8_t *planes = g_malloc(size);
    uint64_t fields[FIELD_COUNT];

    if (ZSTD_decompress(planes, size, g_bytes_get_data(row->packed, NULL),
                        g_bytes_get_size(row->packed)) != size)
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t plane = 0; plane < PLANE_COUNT; plane++)
            ((uint8_t *)fields)[plane] = planes[plane * count + i];
        if (!tally(profile, fields))
            return false;
    }
    return true;
}
