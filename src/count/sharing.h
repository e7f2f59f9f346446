// Lets the processes of a build or a script share their translations.
//
// A forked child goes on with its parent's cache. After an exec, a process takes the cache of the
// last one that ran the same file, since addresses are not randomised. That is sound while no two
// users have different code at one address. So a process that unmaps or changes code, or maps some
// where another has its own, first takes a copy of the cache for itself.
#pragma once

#include "count/space.h"

// The caches that new processes can join: CountCache, by key. It frees those that have no users.
GHashTable *sharing_pool_new(void);

// These give the space its cache, through its only thread. They return false with errno set.
bool sharing_start_after_exec(CountSpace *space, Injection *injection);
// `inherits` is false if the parent's cache may no longer be the one that the child has mapped.
bool sharing_start_after_fork(CountSpace *space, Injection *injection, const CountSpace *parent,
                              bool inherits);
void sharing_leave(CountSpace *space);

// Call it whenever the space's mappings have been read again. `tid` is a stopped thread.
void sharing_check_mappings(CountSpace *space, pid_t tid);
// Makes the cache the space's alone. If it cannot, it sets the space's `failure`.
void sharing_make_private(CountSpace *space, pid_t tid);
