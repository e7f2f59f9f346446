#include "analysis/infer/note.h"

#include "analysis/infer/flow.h"
#include "analysis/infer/memory.h"

static SiteId site_of(const Vertex *vertex)
{
    return vertex ? vertex->site : NO_ID;
}

static double recorded_miss_rate(const Vertex *branch)
{
    for (const Edge *edge = branch->out; edge; edge = edge->next_out)
        if (edge->recorded && edge->recorded->mispredicted)
            return edge->miss_rate;
    return 0;
}

BlameNote note_of(const Candidates *candidates, const Suspect *suspect, const Vertex *runner_up,
                  double share)
{
    const Vertex *vertex = suspect->vertex;
    const SiteFacts *facts = candidates->facts->by_site[vertex->site];
    Suspect own = suspect_itself(candidates, vertex);

    return (BlameNote){
        .clue = suspect->clue,
        .cause = suspect->cause,
        .share = share,
        .code_fits_cause = own.cause == suspect->cause && own.score > 0,
        .runner_up = site_of(runner_up),
        .producer = facts ? vote_site(&facts->producer) : NO_ID,
        .feeder = facts ? vote_site(&facts->feeder) : NO_ID,
        .store = site_of(vertex->accesses.store),
        .blocked = vertex->accesses.blocked,
        .address = vertex_address_kind(candidates->graph->profile, vertex),
        .strides = vertex_strides(vertex),
        .threads_may_share = candidates->threads_may_share,
        .retpoline = vertex_is_retpoline(vertex),
        .recorded_miss_rate = recorded_miss_rate(vertex),
    };
}
