#include "profile/stat_event.h"

#include "profile/event_name.h"

#include <glib.h>
#include <linux/perf_event.h>

// In a raw code: user, kernel, interrupt and enable, which the kernel sets itself.
#define CONTROL_BITS 0x530000
#define L1D(op) (PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_##op << 8)

typedef struct {
    const char *names; // the vendor's, each between spaces; event_name.c has the generic ones
    uint32_t type;
    uint64_t config;
    Metric metric;
    Tallied tallied;
    Vendor vendor;
    bool ambiguous; // the other vendor uses the code too
} Known;

static const Known known_events[] = {
    { "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, .metric = METRIC_INSTRUCTIONS },
    { "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .metric = METRIC_BRANCHES },
    { "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, .metric = METRIC_FAULTS },
    { "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, .metric = METRIC_FAULTS },
    { " raw_syscalls:sys_enter ", PERF_TYPE_TRACEPOINT, .metric = METRIC_SYSCALLS },
    { "", PERF_TYPE_HW_CACHE, L1D(READ), METRIC_LOADS, .tallied = TALLIED_SPECULATIVE },
    { "", PERF_TYPE_HW_CACHE, L1D(WRITE), METRIC_STORES, .tallied = TALLIED_MICRO_OPS },
    { " inst_retired.any inst_retired.any_p ex_ret_instr ", PERF_TYPE_RAW, 0xc0,
      .metric = METRIC_INSTRUCTIONS },

    { " mem_inst_retired.all_loads mem_uops_retired.all_loads ", PERF_TYPE_RAW, 0x81d0,
      METRIC_LOADS, TALLIED_MICRO_OPS, VENDOR_INTEL, false },
    { " mem_inst_retired.all_stores mem_uops_retired.all_stores ", PERF_TYPE_RAW, 0x82d0,
      METRIC_STORES, TALLIED_MICRO_OPS, VENDOR_INTEL, false },
    { " mem_inst_retired.any ", PERF_TYPE_RAW, 0x83d0, METRIC_MEMORY_OPS, TALLIED_MICRO_OPS,
      VENDOR_INTEL, false },
    { " mem_inst_retired.loads ", PERF_TYPE_RAW, 0x010b, METRIC_LOADS, TALLIED_EXACTLY,
      VENDOR_INTEL, false },
    { " mem_inst_retired.stores ", PERF_TYPE_RAW, 0x020b, METRIC_STORES, TALLIED_EXACTLY,
      VENDOR_INTEL, false },
    { " br_inst_retired.all_branches ", PERF_TYPE_RAW, 0xc4, METRIC_BRANCHES, TALLIED_EXACTLY,
      VENDOR_INTEL, true },
    { " br_inst_retired.near_taken ", PERF_TYPE_RAW, 0x20c4, METRIC_TAKEN, TALLIED_EXACTLY,
      VENDOR_INTEL, false },
    { " br_inst_retired.cond ", PERF_TYPE_RAW, 0x11c4, METRIC_CONDITIONALS, TALLIED_EXACTLY,
      VENDOR_INTEL, false },

    { " ex_ret_brn ", PERF_TYPE_RAW, 0xc2, METRIC_BRANCHES, TALLIED_EXACTLY, VENDOR_AMD, true },
    { " ex_ret_brn_tkn ", PERF_TYPE_RAW, 0xc4, METRIC_TAKEN, TALLIED_EXACTLY, VENDOR_AMD, true },
    { " ex_ret_cond ", PERF_TYPE_RAW, 0xd1, METRIC_CONDITIONALS, TALLIED_EXACTLY, VENDOR_AMD,
      true },
    { " ls_dispatch.ld_dispatch ", PERF_TYPE_RAW, 0x0129, METRIC_PURE_LOADS, TALLIED_SPECULATIVE,
      VENDOR_AMD, false },
    { " ls_dispatch.store_dispatch ", PERF_TYPE_RAW, 0x0229, METRIC_PURE_STORES,
      TALLIED_SPECULATIVE, VENDOR_AMD, false },
    { " ls_dispatch.ld_st_dispatch ", PERF_TYPE_RAW, 0x0429, METRIC_UPDATES, TALLIED_SPECULATIVE,
      VENDOR_AMD, false },
    { "", PERF_TYPE_RAW, 0x0529, METRIC_LOADS, TALLIED_SPECULATIVE, VENDOR_AMD, false },
    { "", PERF_TYPE_RAW, 0x0629, METRIC_STORES, TALLIED_SPECULATIVE, VENDOR_AMD, false },
    { " ls_dispatch.all ", PERF_TYPE_RAW, 0x0729, METRIC_MEMORY_OPS, TALLIED_SPECULATIVE,
      VENDOR_AMD, false },

    // perf works these out itself.
    { " duration_time user_time system_time slots topdownl1 ", PERF_TYPE_MAX,
      .metric = METRIC_NONE },
};

Vendor stat_event_vendor(const char *cpu_name)
{
    if (cpu_name && strstr(cpu_name, "AMD"))
        return VENDOR_AMD;
    return cpu_name && strstr(cpu_name, "Intel") ? VENDOR_INTEL : VENDOR_ANY;
}

static bool is_event(const Known *known, const EventName *name, Vendor host)
{
    g_autofree char *spaced = g_strconcat(" ", name->bare, " ", NULL);

    switch (name->form) {
    case EVENT_FORM_GENERIC:
        return known->type == name->type && known->config == name->config;
    case EVENT_FORM_CODE:
        return known->type == PERF_TYPE_RAW &&
               known->config == (name->config & ~(uint64_t)CONTROL_BITS) &&
               (!known->ambiguous || known->vendor == host);
    default:
        return !strchr(name->bare, ' ') && strstr(known->names, spaced);
    }
}

static Known find_known(const EventName *name, Vendor host)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
        if (is_event(&known_events[i], name, host))
            return known_events[i];
    return (Known){ .type = PERF_TYPE_MAX,
                    .metric = name->form == EVENT_FORM_GENERIC ? METRIC_NONE : METRIC_UNKNOWN };
}

StatEvent stat_event_parse(const char *name, const char *cpu_name)
{
    EventName parsed = event_name_parse(name);
    Known known = find_known(&parsed, stat_event_vendor(cpu_name));

    return (StatEvent){ .metric = known.metric,
                        .tallied = known.tallied,
                        .vendor = known.vendor,
                        .user = parsed.modifiers.user,
                        .kernel = parsed.modifiers.kernel,
                        .one_core_kind = parsed.core_kind[0],
                        .type = known.type,
                        .config = known.config,
                        .name_length = (unsigned)parsed.length };
}
