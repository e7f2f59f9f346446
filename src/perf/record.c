#include "perf/record.h"

#include <sys/mman.h>

#define WORD sizeof(uint64_t)
#define BRANCH_BYTES (3 * WORD)
#define ABSENT ((Cursor){ 0 })

// Newer than the oldest kernel headers that we build with.
#define FORMAT_LOST (1u << 4)
#define SAMPLE_BRANCH_COUNTERS (1u << 19)

static size_t bytes_of_fields(uint64_t present, uint64_t fields)
{
    size_t size = 0;

    for (uint64_t bits = present & fields; bits; bits &= bits - 1)
        size += WORD;
    return size;
}

static Cursor slice_array(Cursor *cursor, uint64_t count, size_t item_size)
{
    // A record is under 64 KiB, so a clamped count still overruns and the product cannot wrap.
    return cursor_slice(cursor, MIN(count, UINT32_MAX) * item_size);
}

// A sample starts with its identifying fields, and any other record ends with them.
static uint64_t read_field(const struct perf_event_attr *attr, const PerfRecord *record,
                           uint64_t field, uint64_t before_in_sample, uint64_t after_in_trailer)
{
    uint64_t type = attr->sample_type;
    Cursor body = record->body;

    if (!(type & field))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        cursor_take(&body, bytes_of_fields(type, before_in_sample));
    else if (attr->sample_id_all)
        cursor_take(&body, cursor_left(&body) - bytes_of_fields(type, field | after_in_trailer));
    else
        return 0;
    return cursor_u64(&body);
}

uint64_t perf_record_id(const struct perf_event_attr *attr, const PerfRecord *record)
{
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        return read_field(attr, record, PERF_SAMPLE_IDENTIFIER, 0, 0);
    return read_field(attr, record, PERF_SAMPLE_ID,
                      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

uint64_t perf_record_time_ns(const struct perf_event_attr *attr, const PerfRecord *record)
{
    return read_field(
        attr, record, PERF_SAMPLE_TIME, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
}

static size_t bytes_of_times(const struct perf_event_attr *attr)
{
    return bytes_of_fields(attr->read_format,
                           PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

// A group gives its times once, ahead of its counters; a lone counter has them after its total.
static Cursor slice_counters(const struct perf_event_attr *attr, Cursor *body)
{
    size_t counter_size = WORD + bytes_of_fields(attr->read_format, PERF_FORMAT_ID | FORMAT_LOST);

    if (!(attr->read_format & PERF_FORMAT_GROUP))
        return cursor_slice(body, counter_size + bytes_of_times(attr));

    uint64_t count = cursor_u64(body);
    cursor_take(body, bytes_of_times(attr));
    return slice_array(body, count, counter_size);
}

bool perf_counter_next(const struct perf_event_attr *attr, Cursor *counters, PerfCounter *counter)
{
    counter->total = cursor_u64(counters);
    if (!(attr->read_format & PERF_FORMAT_GROUP))
        cursor_take(counters, bytes_of_times(attr));
    counter->id = attr->read_format & PERF_FORMAT_ID ? cursor_u64(counters) : 0;
    cursor_take(counters, bytes_of_fields(attr->read_format, FORMAT_LOST));
    return !counters->overrun;
}

static Cursor slice_branches(const struct perf_event_attr *attr, Cursor *body)
{
    uint64_t count = cursor_u64(body);

    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(body);

    Cursor branches = slice_array(body, count, BRANCH_BYTES);
    if (attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS)
        slice_array(body, count, WORD);
    return branches;
}

bool perf_branch_next(Cursor *branches, PerfBranch *branch)
{
    branch->from = cursor_u64(branches);
    branch->to = cursor_u64(branches);
    branch->mispredicted = cursor_u64(branches) & 1;
    return !branches->overrun;
}

static Cursor slice_registers(const struct perf_event_attr *attr, Cursor *body)
{
    uint64_t abi = cursor_u64(body);

    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return ABSENT;

    Cursor registers = cursor_slice(body, bytes_of_fields(attr->sample_regs_user, UINT64_MAX));
    return abi == PERF_SAMPLE_REGS_ABI_64 ? registers : ABSENT;
}

// The space for the copy is followed by how much of it the kernel could fill.
static Cursor slice_stack_copy(Cursor *body)
{
    Cursor space = cursor_slice(body, cursor_u64(body));

    return cursor_left(&space) ? cursor_slice(&space, cursor_u64(body)) : space;
}

static uint64_t nominal_period(const struct perf_event_attr *attr)
{
    return attr->freq ? 1 : MAX(attr->sample_period, 1);
}

static void read_fixed_fields(const struct perf_event_attr *attr, Cursor *body, PerfSample *sample)
{
    uint64_t type = attr->sample_type;

    cursor_take(body, bytes_of_fields(type, PERF_SAMPLE_IDENTIFIER));
    sample->ip = type & PERF_SAMPLE_IP ? cursor_u64(body) : 0;
    sample->task = type & PERF_SAMPLE_TID ? perf_task_take(body) : (PerfTask){ 0 };
    sample->time_ns = type & PERF_SAMPLE_TIME ? cursor_u64(body) : 0;
    cursor_take(body, bytes_of_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : nominal_period(attr);
}

static void read_sized_fields(const struct perf_event_attr *attr, Cursor *body, PerfSample *sample)
{
    uint64_t type = attr->sample_type;

    sample->counters = type & PERF_SAMPLE_READ ? slice_counters(attr, body) : ABSENT;
    sample->chain =
        type & PERF_SAMPLE_CALLCHAIN ? slice_array(body, cursor_u64(body), WORD) : ABSENT;
    if (type & PERF_SAMPLE_RAW)
        cursor_take(body, cursor_u32(body));
    sample->branches = type & PERF_SAMPLE_BRANCH_STACK ? slice_branches(attr, body) : ABSENT;
    sample->registers = type & PERF_SAMPLE_REGS_USER ? slice_registers(attr, body) : ABSENT;
    sample->stack_copy = type & PERF_SAMPLE_STACK_USER ? slice_stack_copy(body) : ABSENT;
}

// Nothing after the data source is needed, so fields that later kernels add do no harm. Both forms
// of the weight have the access's latency in their low half.
static void read_memory_fields(const struct perf_event_attr *attr, Cursor *body, PerfSample *sample)
{
    uint64_t type = attr->sample_type;

    sample->latency_cycles = type & PERF_SAMPLE_WEIGHT_TYPE ? (uint32_t)cursor_u64(body) : 0;
    sample->data_source = type & PERF_SAMPLE_DATA_SRC ? cursor_u64(body) : 0;
}

bool perf_sample_decode(const struct perf_event_attr *attr, const PerfRecord *record,
                        PerfSample *sample)
{
    Cursor body = record->body;

    sample->misc = record->misc;
    read_fixed_fields(attr, &body, sample);
    read_sized_fields(attr, &body, sample);
    read_memory_fields(attr, &body, sample);
    return !body.overrun;
}

PerfBuildId perf_build_id_format(Cursor field, size_t size)
{
    PerfBuildId id = { "" };

    for (size_t i = 0; i < MIN(size, PERF_BUILD_ID_BYTES); i++)
        g_snprintf(id.hex + 2 * i, 3, "%02x", cursor_u8(&field));
    return id;
}

// An MMAP2 record names its file by a build id, or by a device, an inode and its generation.
static void read_file_identity(Cursor *body, uint16_t misc, PerfMap *map)
{
    Cursor identity = cursor_slice(body, 3 * WORD);

    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u32(&identity) & UINT8_MAX;

        map->build_id = perf_build_id_format(identity, size);
    } else {
        cursor_u64(&identity);
        map->mapping.inode = cursor_u64(&identity);
    }
}

static void read_protection(Cursor *body, Mapping *mapping)
{
    uint32_t protection = cursor_u32(body);

    mapping->writable = protection & PROT_WRITE;
    mapping->shared = cursor_u32(body) & MAP_SHARED;
}

bool perf_map_decode(PerfRecord record, PerfMap *map)
{
    Cursor *body = &record.body;
    Mapping *mapping = &map->mapping;

    *map = (PerfMap){ .pid = perf_task_take(body).pid };
    mapping->start = cursor_u64(body);
    // Old versions of perf give the kernel a length that runs past the end of memory.
    if (!g_uint64_checked_add(&mapping->end, mapping->start, cursor_u64(body)))
        mapping->end = UINT64_MAX;
    mapping->file_offset = cursor_u64(body);
    mapping->readable = true;
    mapping->executable = !(record.misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record.type == PERF_RECORD_MMAP2) {
        read_file_identity(body, record.misc, map);
        read_protection(body, mapping);
    }
    mapping->path = cursor_string(body);
    return !body->overrun;
}
