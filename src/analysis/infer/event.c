// The suspects for an event that is not time. Only an instruction that can cause it is one.
#include "analysis/infer/measured.h"
#include "analysis/infer/suspect.h"

// These are judgements, made without a PMU to measure an event's skid on. They only order the
// candidates, and halving or doubling any of them changes no listing in the tests.
#define MAX_SKID_STEPS 16  // about three cycles of retirement
#define EACH_STEP_BACK 0.7 // so that the nearer of two equal candidates wins
#define LEAST_FIT 0.002    // what is left of that after MAX_SKID_STEPS; it ends rare paths sooner
#define OWN_SITE 0.5       // with skid, the samples are more often past their cause than on it
#define ANY_ACCESS 0.03    // even the stack can miss, but less than any other address in suspect.c
#define PREDICTABLE 0.2    // a return, which must lose to a conditional or indirect branch nearby

typedef struct {
    Candidates *candidates;
    EventKind event;
} Search;

static Cause cause_of(EventKind event)
{
    static const Cause causes[EVENT_OTHER + 1] = {
        [EVENT_CACHE_MISS] = CAUSE_CACHE_MISS,
        [EVENT_TLB_MISS] = CAUSE_TLB_MISS,
        [EVENT_BRANCH_MISS] = CAUSE_BRANCH_MISS,
        [EVENT_PAGE_FAULT] = CAUSE_PAGE_FAULT,
    };

    return causes[event];
}

// 0 if it cannot cause the event.
static double aptness(const Search *search, const Vertex *vertex)
{
    const Insn *insn = vertex->insn;

    if (search->event == EVENT_OTHER || !insn->length)
        return 1;
    if (search->event == EVENT_BRANCH_MISS)
        return insn->flow == FLOW_RETURN ? PREDICTABLE
                                         : insn->flow == FLOW_CONDITIONAL || insn->indirect;
    if (insn->op == OP_PREFETCH)
        return search->event != EVENT_PAGE_FAULT;
    return insn->loads || insn->stores
               ? MAX(suspect_access(search->candidates, vertex).score, ANY_ACCESS)
               : 0;
}

static void add(const Search *search, const Vertex *vertex, Clue clue, double fit)
{
    Suspect suspect = { vertex, cause_of(search->event), clue, fit * aptness(search, vertex) };

    candidates_add(search->candidates,
                   measured_suspect(search->candidates->graph->profile, search->event, suspect));
}

static void look_back(const Search *search, const Vertex *vertex, unsigned steps, double fit)
{
    for (const Edge *edge = vertex->in; edge && steps; edge = edge->next_in) {
        double ran = fit * edge->of_arrivals;

        if (ran < LEAST_FIT)
            continue;
        add(search, edge->from, search->event == EVENT_OTHER ? CLUE_POSITION : CLUE_EVENT, ran);
        look_back(search, edge->from, steps - 1,
                  ran * EACH_STEP_BACK * (1 - aptness(search, edge->from) / 2));
    }
}

// A compare and its jump retire as one, so either address stands for the jump.
static const Vertex *fused_jump(const Search *search, const Vertex *vertex)
{
    bool sets_flags = vertex->insn->writes & regset_of(INSN_REG_FLAGS);

    return search->event == EVENT_BRANCH_MISS && sets_flags && vertex->next &&
                   vertex->next->insn->flow == FLOW_CONDITIONAL
               ? vertex->next
               : vertex;
}

// A fault always reports its own instruction.
void suspects_of_event(Candidates *candidates, const Vertex *landed, EventKind event, bool exact)
{
    const Search search = { candidates, event };
    const Vertex *own = fused_jump(&search, landed);

    if ((exact || event == EVENT_PAGE_FAULT) && aptness(&search, own) > 0) {
        add(&search, own, own == landed ? CLUE_EXACT : CLUE_EVENT, 1);
    } else if (event == EVENT_OTHER) {
        look_back(&search, landed, 1, 1);
    } else {
        add(&search, own, CLUE_EVENT, OWN_SITE);
        look_back(&search, landed, MAX_SKID_STEPS, 1);
    }
}
