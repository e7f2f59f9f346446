// Built as a shared library, whose calls to its own small functions go through the PLT. With -DMAIN
// it is the program that calls the library.
#include <stdint.h>
#include <time.h>

uint64_t work(uint64_t value);

#ifdef MAIN
int main(void)
{
    uint64_t value = 1;

    while (clock() < CLOCKS_PER_SEC / 2)
        value = work(value);
    return !value;
}
#else
uint64_t one(uint64_t value);
uint64_t other(uint64_t value);

uint64_t one(uint64_t value)
{
    return value * 3 + 1;
}

uint64_t other(uint64_t value)
{
    return (value ^ 0x1234) + 7;
}

uint64_t work(uint64_t value)
{
    for (uint64_t i = 0; i < 5000000; i++)
        value += one(i) + other(i) + one(i + 1) + other(i + 1);
    return value | 1;
}
#endif
