// How far a finding can be trusted, and why not further.
#pragma once

typedef enum {
    DOUBT_NONE,
    DOUBT_INFERRED,    // no window ran it
    DOUBT_AMBIGUOUS,   // likewise, and its culprit has a runner-up or no known cause
    DOUBT_SURPLUS,     // most of its blame is time that the model does not predict
    DOUBT_RIVAL,       // the samples fit another culprit about as well
    DOUBT_UNEXPLAINED, // it is cheap work, in code whose samples or speed the model cannot match
    DOUBT_OVERLAP,     // it hides other work that is nearly as slow, so a fix may save little
} Doubt;

typedef enum { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH } Confidence;

static inline Confidence confidence_with(Doubt doubt)
{
    if (doubt == DOUBT_NONE)
        return CONFIDENCE_HIGH;
    return doubt == DOUBT_INFERRED ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
}

// It appears in JSON and never changes.
static inline const char *confidence_id(Confidence confidence)
{
    static const char *const ids[] = { "low", "medium", "high" };

    return ids[confidence];
}
