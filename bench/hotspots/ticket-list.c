/*
 * ticket-list: walks a shuffled list. The pointer to a ticket's owner has no
 * variable of its own, so its type must be followed from the load.
 *
 * data: owner.credit, ticket.next, ticket.owner
 * pattern: pointer-chase
 */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 20, ROUNDS = 14 };

struct owner {
    char name[56];
    long credit;
};
struct ticket {
    struct ticket *next;
    struct owner *owner;
    char text[48];
};

__attribute__((noipa)) static long credit_of(const struct ticket *first)
{
    long sum = 0;
    for (const struct ticket *each = first; each; each = each->next) /* CULPRIT */
        sum += each->owner->credit;                                  /* CULPRIT */
    return sum;
}

int main(void)
{
    struct ticket *tickets = calloc(COUNT, sizeof *tickets), *first = NULL;
    struct owner *owners = calloc(COUNT, sizeof *owners);
    long sum = 0;
    for (unsigned i = 0, at = 0; i < COUNT; i++, at = (at * 1664525 + 1013904223) % COUNT) {
        owners[i].credit = i % 5;
        tickets[at] = (struct ticket){ first, &owners[rand() % COUNT], "" };
        first = &tickets[at];
    }
    for (int round = 0; round < ROUNDS; round++)
        sum += credit_of(first);
    printf("%ld\n", sum);
}
