// What only all the windows together show: how much memory each instruction ranges over, and which
// lines pass between threads.
//
// A window cannot tell whether a line that it touches for the first time was in cache. But each
// window is a sample of the lines in use, so the overlap between windows gives their number, as
// recaptured animals give the size of a population.
#pragma once

#include "profile/profile.h"
#include "profile/trace.h"

typedef struct Footprints Footprints;

typedef struct {
    ThreadId thread;
    SiteId site;
    uint64_t runtime_addr;
} Touch;

Footprints *footprints_new(uint32_t site_count);
void footprints_free(Footprints *footprints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footprints, footprints_free)

void footprints_add(Footprints *footprints, const Window *window, const Trace *trace);

// Estimates of how many lines and 4 KiB pages a site is the first to touch, over the whole run.
double footprints_lines(const Footprints *footprints, SiteId site);
double footprints_pages(const Footprints *footprints, SiteId site);
// Whether the windows overlap enough for footprints_lines() to be more than a lower bound.
bool footprints_lines_are_settled(const Footprints *footprints, SiteId site);

bool footprints_has_shared_lines(const Footprints *footprints);
// If the line is written and passes back and forth between threads: a touch by another thread.
const Touch *footprints_rival(const Footprints *footprints, SpaceId space, ThreadId thread,
                              uint64_t runtime_addr);
