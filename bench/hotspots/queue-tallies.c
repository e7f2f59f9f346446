/*
 * queue-tallies: two threads each count in their own field of one heap struct,
 * and the fields share a line.
 *
 * data: tallies.produced, tallies.consumed
 * pattern: false-sharing
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 80000000L

struct tallies {
    _Atomic long produced;
    long limit;
    _Atomic long consumed;
};

static void *produce(void *context)
{
    struct tallies *tallies = context;
    for (long i = 0; i < ROUNDS; i++)
        tallies->produced++; /* CULPRIT */
    return NULL;
}

int main(void)
{
    struct tallies *tallies = aligned_alloc(64, 64);
    pthread_t producer;
    *tallies = (struct tallies){ 0 };
    pthread_create(&producer, NULL, produce, tallies);
    for (long i = 0; i < ROUNDS; i++)
        tallies->consumed++; /* CULPRIT */
    pthread_join(producer, NULL);
    printf("%ld\n", tallies->produced + tallies->consumed);
}
