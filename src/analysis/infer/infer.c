#include "analysis/infer/infer.h"

#include "analysis/infer/branch.h"
#include "analysis/infer/flow.h"
#include "analysis/infer/measured.h"
#include "analysis/infer/model.h"
#include "analysis/infer/note.h"
#include "analysis/infer/walk.h"
#include "report/shares.h"

// These are judgements on the scale of suspect.c, which explains the names in brackets.

// The score of the idea that the samples merely landed elsewhere than the model predicts. It is
// above that of a sequential load two steps back, and below that of one just before [fp-sum].
#define STRAYED 0.12
// Samples do not stray so far that most of those nearby pile up in one place. STRAYED then falls
// below the weakest suspects [histogram-rmw, store-at-entry].
#define PILE_UP 0.5
#define PILE_UP_FACTOR 0.2
// Of the best suspect's weight. Smaller parts go to the others, which keeps the report short.
#define LEAST_PART 0.15
// Of the best suspect's score, for another to be mentioned. It moves no blame.
#define RUNNER_UP 0.4
// Of the busiest thread's samples. A helper thread that mostly sleeps is far below it.
#define BUSY_THREAD 0.1

typedef struct {
    const InferInput *input;
    Attribution *attribution;
    Candidates candidates;
} Inference;

// Whether some process has a second busy thread.
static bool threads_may_share(const Profile *profile)
{
    g_autofree uint64_t *samples = g_new0(uint64_t, profile->threads->len + 1);
    g_autoptr(GHashTable) busiest = g_hash_table_new(NULL, NULL); // pid to an element of `samples`
    uint64_t most = 0, others = 0;

    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];

        if (tally->sample.thread == NO_ID)
            return true;
        samples[tally->sample.thread] += tally->count;
    }
    for (ThreadId id = 0; id < profile->threads->len; id++) {
        gpointer pid = GINT_TO_POINTER(profile_thread(profile, id)->pid);
        const uint64_t *rival = g_hash_table_lookup(busiest, pid);

        others += rival ? MIN(*rival, samples[id]) : 0;
        most = MAX(most, samples[id]);
        if (!rival || *rival < samples[id])
            g_hash_table_insert(busiest, pid, &samples[id]);
    }
    return (double)others > BUSY_THREAD * (double)most;
}

static Suspect *suspect_at(const Inference *inference, guint index)
{
    return &g_array_index(inference->candidates.suspects, Suspect, index);
}

static int by_score(const void *a, const void *b)
{
    return compare_shares(((const Suspect *)a)->score, ((const Suspect *)b)->score);
}

// Squares the scores of rivals, of which only one is right: a clear favourite takes nearly all.
static double favour_the_best(Inference *inference)
{
    double total = 0;

    for (guint i = 0; i < inference->candidates.suspects->len; i++)
        total += suspect_at(inference, i)->score *= suspect_at(inference, i)->score;
    return total;
}

// The model's culprits share the time; they are not rivals. But a lock that it clears may still
// be contended.
static const Vertex *runner_up_to(const Inference *inference, const Landing *landing, guint index)
{
    const Suspect *suspect = suspect_at(inference, index), *rival = suspect_at(inference, !index);
    const Edge *in = inference->candidates.graph->of_site[landing->site]->in;

    if (suspect->clue == CLUE_MODEL)
        return in && in->from->insn->locked && in->from != suspect->vertex ? in->from : NULL;
    bool is_close = inference->candidates.suspects->len > 1 &&
                    rival->score >= RUNNER_UP * RUNNER_UP * suspect->score;
    return is_close && rival->vertex != suspect->vertex ? rival->vertex : NULL;
}

// Divides `fraction` of the landing among the candidates by score, and empties the candidates.
static void hand_out(Inference *inference, const Landing *landing, double fraction)
{
    GArray *suspects = inference->candidates.suspects;
    double total = 0;
    guint count = 0;

    g_array_sort(suspects, by_score);
    for (; count < suspects->len &&
           suspect_at(inference, count)->score >= LEAST_PART * suspect_at(inference, 0)->score;
         count++)
        total += suspect_at(inference, count)->score;
    for (guint i = 0; i < count && fraction > 0 && total > 0; i++) {
        const Suspect *suspect = suspect_at(inference, i);
        double part = fraction * suspect->score / total;

        attribution_add(inference->attribution, landing, part, suspect->vertex->site,
                        suspect->cause, EVIDENCE_INFERRED);
        attribution_note(inference->attribution, suspect->vertex->site,
                         note_of(&inference->candidates, suspect,
                                 runner_up_to(inference, landing, i), part * landing->share));
    }
    g_array_set_size(suspects, 0);
}

static void add_by_position(Candidates *candidates, const Vertex *landed)
{
    for (const Edge *edge = landed->in; edge; edge = edge->next_in) {
        bool returns = edge->kind == EDGE_NEXT && edge->from->insn->flow == FLOW_CALL;

        candidates_add(candidates,
                       (Suspect){ edge->from, CAUSE_UNKNOWN, returns ? CLUE_RETURN : CLUE_POSITION,
                                  edge->of_arrivals });
    }
    if (!landed->in)
        candidates_add(candidates, (Suspect){ landed, CAUSE_UNKNOWN, CLUE_NO_WAY_IN, 1 });
}

// With no way in, the model can say nothing of what came before. Outside a loop it starts from an
// empty pipeline, which is no reason for samples to pile up.
static void blame_surplus(Inference *inference, const Landing *landing, double fraction)
{
    Candidates *candidates = &inference->candidates;
    const Vertex *landed = candidates->graph->of_site[landing->site];
    double surprise = landing->share < NEGLIGIBLE_SHARE ? 0 : model_surprise(candidates, landed);
    bool piles_up = surprise > PILE_UP;
    bool model_applies = landed->in && (landed->loops || !piles_up);
    double strayed = STRAYED * (piles_up ? PILE_UP_FACTOR : 1);

    suspects_of_time(candidates, landed);
    if (piles_up)
        suspects_of_pile(candidates, landed, surprise);
    double weight = favour_the_best(inference);
    double suspected = weight / (weight + strayed * strayed);
    suspected = suspected < LEAST_PART ? 0 : suspected > 1 - LEAST_PART ? 1 : suspected;
    hand_out(inference, landing, fraction * suspected);
    if (suspected < 1 && !(model_applies && model_add_culprits_nearby(candidates, landed)))
        add_by_position(candidates, landed);
    hand_out(inference, landing, fraction * (1 - suspected));
}

static void blame_skidded(Inference *inference, const Landing *landing)
{
    Candidates *candidates = &inference->candidates;
    const Vertex *landed = candidates->graph->of_site[landing->site];
    bool modelled = model_add_culprits(candidates, landed);
    double explained = !modelled ? 0
                       : landing->share < NEGLIGIBLE_SHARE
                           ? 1
                           : model_explained_fraction(candidates, landed);

    hand_out(inference, landing, explained);
    if (explained < 1)
        blame_surplus(inference, landing, 1 - explained);
}

// The sampled instruction as a suspect, with the model's cause if the code suggests none.
static Suspect suspect_named(const Candidates *candidates, const Vertex *landed)
{
    const SiteFacts *facts = candidates->facts->by_site[landed->site];
    Suspect suspect = suspect_itself(candidates, landed);

    if (suspect.score < STRAYED)
        suspect.cause = facts ? facts_main_cause(facts) : CAUSE_UNKNOWN;
    if (suspect.cause == CAUSE_THROUGHPUT && !landed->loops)
        suspect.cause = CAUSE_UNKNOWN;
    return measured_suspect(
        candidates->graph->profile, EVENT_TIME,
        (Suspect){ landed, suspect.cause, CLUE_EXACT, MAX(suspect.score, STRAYED) });
}

// A precise sample names the oldest instruction in the core. That is the culprit, unless it had
// only just been fetched or was waiting for older stores. Only a pile of samples can show those.
static void blame_exact(Inference *inference, const Landing *landing)
{
    Candidates *candidates = &inference->candidates;
    const Vertex *landed = candidates->graph->of_site[landing->site];
    Suspect named = branch_draws_misses(landed)
                        ? (Suspect){ landed, CAUSE_BRANCH_MISS, CLUE_EXACT_MISSES, 1 }
                        : suspect_named(candidates, landed);
    double pile = branch_heat_fraction(candidates->graph, landed);

    candidates_add(candidates, named);
    suspects_of_exact(candidates, landed);
    if (candidates->suspects->len == 1 || pile > 1 - LEAST_PART)
        pile = 1;
    favour_the_best(inference);
    hand_out(inference, landing, pile);
    candidates_add(candidates, named);
    hand_out(inference, landing, 1 - pile);
}

static void blame_event(Inference *inference, const Landing *landing)
{
    Candidates *candidates = &inference->candidates;

    suspects_of_event(candidates, candidates->graph->of_site[landing->site],
                      inference->input->event, landing->kind == SAMPLE_EXACT);
    favour_the_best(inference);
    hand_out(inference, landing, 1);
}

static void blame_landing(Inference *inference, const Landing *landing)
{
    if (inference->input->event != EVENT_TIME)
        blame_event(inference, landing);
    else if (landing->kind == SAMPLE_EXACT)
        blame_exact(inference, landing);
    else
        blame_skidded(inference, landing);
}

static bool mostly_exact(const GArray *landings)
{
    double lead = 0;

    for (guint i = 0; i < landings->len; i++) {
        const Landing *landing = &g_array_index(landings, Landing, i);

        lead += landing->kind == SAMPLE_EXACT ? landing->share : -landing->share;
    }
    return lead > 0;
}

void infer_blame(const InferInput *input, Attribution *attribution)
{
    if (!input->landings->len)
        return;
    g_autoptr(Graph) graph = graph_new(input->insns, input->raw_shares, input->sample_count);
    flow_estimate(graph);
    branches_judge(graph, mostly_exact(input->landings));

    g_autoptr(Facts) facts = walk_landings(graph, input->landings);
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(Suspect));
    Candidates candidates = { graph, facts, threads_may_share(graph->profile), input->may_be_exact,
                              suspects };
    Inference inference = { input, attribution, candidates };

    for (guint i = 0; i < input->landings->len; i++)
        blame_landing(&inference, &g_array_index(input->landings, Landing, i));
}
