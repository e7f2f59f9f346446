#include "analysis/infer/memory.h"

#include "model/cache.h"

#define SET_UP_STEPS 64      // before a loop, to search for the code that sets its registers
#define SAME_LINE_ACCESSES 8 // how far back an access may have brought the line in
#define USUALLY \
    0.8 // of executions; the rest allows for a walk that leaves the loop and restarts it

static const PastAccess *past_at(const Past *past, uint32_t age)
{
    return age < MIN(past->count, TRACKED_ACCESSES)
               ? &past->ring[(past->count - 1 - age) % TRACKED_ACCESSES]
               : NULL;
}

static void past_add(Past *past, PastAccess access)
{
    past->ring[past->count++ % TRACKED_ACCESSES] = access;
}

static void run_set_up(Tracker *tracker, InsnTable *insns, SiteId start)
{
    const Profile *profile = tracker->profile;
    SiteId sites[SET_UP_STEPS], site = start;
    size_t count = 0;

    while (count < SET_UP_STEPS && (site = profile_site_before(profile, site)) != NO_ID &&
           profile_site(profile, site)->function == profile_site(profile, start)->function)
        sites[count++] = site;
    while (count--) {
        const Insn *insn = insn_table_get(insns, sites[count]);
        Value address = values_address(&tracker->values, profile, sites[count], insn);

        values_execute(&tracker->values, insn,
                       insn->loads ? values_in_memory(&tracker->values, address) : address);
    }
}

void tracker_start(Tracker *tracker, InsnTable *insns, SiteId start, bool set_up)
{
    tracker->trace++;
    tracker->stores.count = tracker->accesses.count = 0;
    values_forget(&tracker->values, ~(RegSet)0);
    if (set_up)
        run_set_up(tracker, insns, start);
}

void tracker_skip_callee(Tracker *tracker, const Vertex *call)
{
    values_forget(&tracker->values, ~INSN_CALLEE_SAVED_REGS);
    tracker->values.registers[INSN_REG_STACK].bits -= (uint64_t)call->insn->stack_change;
}

static bool is_within_line(uint64_t one, uint64_t other)
{
    return one - other + LINE_BYTES <= 2 * LINE_BYTES;
}

static void note_address(Tracker *tracker, Vertex *vertex, Value address)
{
    Accesses *accesses = &vertex->accesses;
    const PastAccess *past;

    if (accesses->trace == tracker->trace) {
        accesses->repeats++;
        accesses->strided += address.bits - accesses->address == accesses->stride;
        accesses->stride = address.bits - accesses->address;
        accesses->same += address.bits == accesses->address;
        accesses->blurred += address.blurred;
        accesses->near += is_within_line(address.bits, accesses->address);
    }
    for (uint32_t age = 0; age < SAME_LINE_ACCESSES && (past = past_at(&tracker->accesses, age)) &&
                           past->vertex != vertex;
         age++)
        accesses->follows_line |=
            accesses->trace != tracker->trace && is_within_line(address.bits, past->address.bits);
    accesses->trace = tracker->trace;
    accesses->address = address.bits;
}

static const PastAccess *find_store(const Tracker *tracker, Vertex *load, Value address)
{
    const PastAccess *store;

    for (uint32_t age = 0; !address.blurred && (store = past_at(&tracker->stores, age)); age++) {
        if (store->address.blurred)
            continue;
        load->accesses.line_is_written |= is_within_line(address.bits, store->address.bits);
        if (address.bits - store->address.bits < store->vertex->insn->access_size ||
            store->address.bits - address.bits < load->insn->access_size)
            return store;
    }
    return NULL;
}

static Value load(Tracker *tracker, const PastAccess *access, Outcome *outcome)
{
    Vertex *vertex = access->vertex;
    const PastAccess *store = find_store(tracker, vertex, access->address);

    if (!store)
        return values_in_memory(&tracker->values, access->address);
    uint64_t offset = access->address.bits - store->address.bits;
    uint16_t stored = store->vertex->insn->access_size;
    outcome->store_distance = (uint16_t)(access->step - store->step);
    outcome->blocked = offset >= stored || offset + vertex->insn->access_size > stored;
    if (!vertex->accesses.blocked) {
        vertex->accesses.store = store->vertex;
        vertex->accesses.blocked = outcome->blocked;
    }
    return store->value;
}

static bool is_on_stack(const Profile *profile, const Vertex *vertex)
{
    ObjectId object = profile_site(profile, vertex->site)->object;

    return insn_uses_stack_frame(vertex->insn, profile_object(profile, object)->bits);
}

static void note_earlier_stores(const Tracker *tracker, Vertex *vertex)
{
    Vertex **earlier = vertex->accesses.earlier_stores;
    const PastAccess *store;
    size_t count = 0;

    for (uint32_t age = 0; count < RECENT_STORES && (store = past_at(&tracker->stores, age)) &&
                           store->vertex != vertex;
         age++)
        if (!is_on_stack(tracker->profile, store->vertex))
            earlier[count++] = store->vertex;
}

Outcome tracker_step(Tracker *tracker, Vertex *vertex, uint32_t step)
{
    const Insn *insn = vertex->insn;
    PastAccess access = { vertex, step,
                          .address = values_address(&tracker->values, tracker->profile,
                                                    vertex->site, insn) };
    Outcome outcome = { 0 };

    access.value = values_execute(&tracker->values, insn,
                                  insn->loads ? load(tracker, &access, &outcome) : access.address);
    if (insn->stores || insn->op == OP_FENCE)
        note_earlier_stores(tracker, vertex);
    if (insn->loads || insn->stores) {
        note_address(tracker, vertex, access.address);
        past_add(&tracker->accesses, access);
    }
    if (insn->stores)
        past_add(&tracker->stores, access);
    return outcome;
}

AddressKind vertex_address_kind(const Profile *profile, const Vertex *vertex)
{
    const Accesses *accesses = &vertex->accesses;
    double usual = USUALLY * accesses->repeats;

    if (is_on_stack(profile, vertex))
        return ADDRESS_STACK;
    if (!vertex->insn->address_reads)
        return ADDRESS_FIXED;
    if (accesses->same > usual)
        return accesses->blurred ? ADDRESS_SMALL : ADDRESS_FIXED;
    return accesses->near > usual ? ADDRESS_SEQUENTIAL : ADDRESS_SCATTERED;
}

bool vertex_strides(const Vertex *vertex)
{
    return vertex->accesses.strided > USUALLY * vertex->accesses.repeats;
}
