// Each function's comment lists the data that its instructions access, apart from the stack.
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

#define CASE __attribute__((noinline, used))

struct point {
    int x, y;
};
struct owner {
    char name[56];
    long credit;
};
struct ticket {
    struct ticket *next;
    struct owner *owner;
    struct point seat;
    short grades[10];
    unsigned char *pixels;
    atomic_long visits;
    struct {
        long opened, closed;
    } times;
};
typedef struct {
    double weight, height;
} Body;
struct packet {
    long length;
    int words[];
};
struct cell {
    long tag;
    union {
        long whole;
        double real;
    } value;
    union {
        char letter;
        long number;
    };
};
struct flags {
    unsigned kind : 4, state : 4;
    long rest;
};
struct stamp {
    unsigned kind : 8, age : 24;
    long rest;
};
struct link {
    struct link *next;
    long rank;
};
struct header {
    long size;
};

struct owner owners[100];
long total;

// names: owner.credit, ticket.next, ticket.owner
CASE long follows_loaded_pointers(const struct ticket *each)
{
    long sum = 0;
    for (; each; each = each->next)
        sum += each->owner->credit;
    return sum;
}

// names: point.y
CASE int enters_a_nested_struct(const struct ticket *ticket)
{
    return ticket->seat.y;
}

// names: ticket.times.closed
CASE long enters_an_anonymous_struct(const struct ticket *ticket)
{
    return ticket->times.closed;
}

// names: ticket.grades
CASE int indexes_a_member(const struct ticket *ticket, long index)
{
    return ticket->grades[index];
}

// names: Body.height
CASE double sweeps_an_array(const Body *bodies, long count)
{
    double sum = 0;
    for (long i = 0; i < count; i++)
        sum += bodies[i].height;
    return sum;
}

// names: packet.words
CASE int indexes_a_flexible_array(const struct packet *packet, long index)
{
    return packet->words[index];
}

// names: ticket.pixels, ticket.pixels[]
CASE int reads_plain_data(const struct ticket *ticket, long index)
{
    return ticket->pixels[index];
}

// names: ticket.pixels, ticket.pixels[]
CASE int reads_bytes_as_a_word(const struct ticket *ticket, long index)
{
    return *(const unsigned short *)(ticket->pixels + index);
}

// names: owner.credit, total (long)
CASE void uses_globals(long index)
{
    total += owners[index].credit;
}

// names: ticket.visits
CASE void updates_an_atomic(struct ticket *ticket)
{
    ticket->visits++;
}

// names: owner.credit, ticket.owner
CASE long survives_a_call(const struct ticket *ticket)
{
    const struct owner *owner = ticket->owner;
    return rand() + owner->credit;
}

// names: cell.number
CASE long picks_a_union_member_by_width(const struct cell *cell)
{
    return cell->number;
}

// names: cell.value
CASE long stops_at_a_union_whose_members_are_alike(const struct cell *cell)
{
    return cell->value.whole;
}

// names: flags.kind/state
CASE int lists_bit_fields_that_share_a_byte(const struct flags *flags)
{
    return flags->state;
}

// names: stamp.kind/age
CASE int lists_bit_fields_that_one_load_covers(const struct stamp *stamp)
{
    return stamp->age;
}

// names:
CASE long leaves_a_header_before_the_struct(const struct link *link)
{
    return ((const struct header *)link)[-1].size;
}

// names:
CASE long leaves_a_payload_after_the_struct(const struct link *link)
{
    return ((const long *)(link + 1))[1];
}

// names:
CASE long leaves_a_void_pointer(const void *anything)
{
    return ((const long *)anything)[1];
}

// names:
CASE long leaves_a_choice_of_two_types(const struct link *link, const Body *body, int first)
{
    return *(const long *)((first ? (const char *)link : (const char *)body) + 8);
}

// names:
CASE long leaves_an_offset_in_bytes(const struct link *link, long offset)
{
    return *(const long *)((const char *)link + offset);
}

int main(void)
{
    return 0;
}
