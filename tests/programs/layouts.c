// Looks up two fields of a large struct at random, which lie in different cache lines.
#include <stdio.h>
#include <stdlib.h>

enum { CUSTOMERS = 200000, LOOKUPS = 30000000 };

struct customer {
    char name[64];
    int region;
    char address[120];
    double discount;
    char spare[56];
};

__attribute__((noinline)) double total(const struct customer *customers)
{
    double sum = 0;
    unsigned random = 1;

    for (long i = 0; i < LOOKUPS; i++) {
        const struct customer *customer = &customers[(random >> 8) % CUSTOMERS];

        sum += customer->discount * customer->region;
        random = random * 1664525 + 1013904223;
    }
    return sum;
}

int main(void)
{
    struct customer *customers = calloc(CUSTOMERS, sizeof *customers);

    for (int i = 0; i < CUSTOMERS; i++)
        customers[i].region = i % 16, customers[i].discount = i % 9;
    printf("%g\n", total(customers));
}
