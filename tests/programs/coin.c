// Branches on a coin's toss, or with -DTWICE on two. -DSELDOM adds a branch that is mostly taken.
// With -DBUSY, other work takes most of the loop's time.
#include <stdint.h>
#include <time.h>

static __attribute__((noinline)) uint64_t toss(uint64_t state)
{
    for (int i = 0; i < 2000000; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(state) : "cc");
#ifdef TWICE
        __asm__ volatile("bt $55, %0; jc 1f; nop; 1:" : : "r"(state) : "cc");
#endif
#ifdef SELDOM
        __asm__ volatile("test $0x3e000000, %k0; jnz 1f; nop; 1:" : : "r"(state >> 20) : "cc");
#endif
#ifdef BUSY
        __asm__ volatile(".rept 300; nop; .endr");
#endif
    }
    return state;
}

int main(void)
{
    for (uint64_t state = 1; clock() < CLOCKS_PER_SEC / 2;)
        state = toss(state);
    return 0;
}
