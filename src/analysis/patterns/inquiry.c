#include "analysis/patterns/inquiry.h"

bool inquiry_conclude(Inquiry *inquiry, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    inquiry->evidence = g_strdup_vprintf(format, args);
    va_end(args);
    return true;
}

InsnText inquiry_text(const Inquiry *inquiry, SiteId site)
{
    return profile_site_text(inquiry->profile, site, SYNTAX_INTEL);
}

double inquiry_share(const Inquiry *inquiry, SiteId site)
{
    const Blamed *blamed = report_blamed(inquiry->analysis->report, site);

    return blamed ? blamed->share : 0;
}

static SiteId producer_of(const Analysis *analysis, SiteId site)
{
    const BlameNote *note = attribution_find_note(&analysis->attribution, site);

    if (analysis->facts->by_site[site])
        return vote_site(&analysis->facts->by_site[site]->producer);
    return note ? note->producer : NO_ID;
}

SiteList inquiry_chain(const Inquiry *inquiry)
{
    SiteList chain = { .count = 0 };

    for (SiteId link = inquiry->site; link != NO_ID && chain.count < INQUIRY_MOST_STEPS;) {
        chain.sites[chain.count++] = link;
        link = producer_of(inquiry->analysis, link);
        if (link == inquiry->site)
            return chain;
    }
    return (SiteList){ .count = 0 };
}

const GArray *inquiry_steps(const Inquiry *inquiry)
{
    return traces_steps_from(inquiry->traces, inquiry->site);
}
