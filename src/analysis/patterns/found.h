// What the detectors found, kept for the hotspots.
#pragma once

#include "analysis/patterns/language.h"
#include "analysis/patterns/patterns.h"

// Detectors that read traces again look only at findings that a user will look at.
#define PATTERNS_LEAST_SHARE 0.005

typedef struct {
    Pattern purpose;  // as purpose.h finds it
    bool is_overhead; // the instruction only makes a call or returns from one
    char *evidence;   // for the finding's pattern, or NULL
} Found;

struct Patterns {
    Languages *languages;
    GHashTable *of_finding; // Finding * to Found; one that an experiment added has none
};

// Puts a sentence before the text, which it replaces.
void patterns_prepend(char **text, const char *sentence);
