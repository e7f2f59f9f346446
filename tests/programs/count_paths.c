// Runs one loop for long enough that it is translated again along its usual path, and then makes
// every guess in that path wrong. Signals arrive at any instruction throughout.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

// Returns `value` + 14, or + 24 if `detour` makes a callee return past the instruction after its
// call. It carries the flags, rcx and r11 over returns and jumps, and uses them in addresses.
long journey(long value, long detour);
void add_two(void), add_two_again(void);
extern void (*slot)(void);
__asm__(
    ".text\n.globl journey, at_call, at_test, at_stub, after_call, add_two, add_two_again, slot\n"
    "journey: mov %rdi, %rax\n mov $3, %ecx\n mov $4, %r11d\n"
    "at_call: call 2f\n"
    "after_call: jmp 1f\n lea 10(%rax), %rax\n"
    "1: adc $0, %rax\n call at_stub\n lea (%rax,%rcx), %rax\n call 4f\n add four(%rip), %rax\n"
    " call 4f\n lea (%rax,%r11), %rax\n ret\n"
    "2: test %rsi, %rsi\nat_test: jz 3f\n addq $2, (%rsp)\n3: stc\n4: ret\n"
    "at_stub: jmp *slot(%rip)\n"
    "add_two: lea 2(%rax), %rax\n ret\n"
    "add_two_again: add $2, %rax\n ret\n"
    ".data\nfour: .quad 4\nslot: .quad add_two\n.text");

static void ignore(int number)
{
    (void)number;
}

static long travel(double seconds, long detour, long *value)
{
    long times = 0;

    for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;) {
        for (int i = 0; i < 100000; i++, times++)
            *value = journey(*value, detour);
    }
    return times;
}

int main(void)
{
    long value = 0;

    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 700 }, { 0, 700 } }, NULL);
    long usual = travel(0.6, 0, &value);
    slot = add_two_again;
    long redirected = travel(0.2, 0, &value), detoured = travel(0.2, 1, &value);

    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld %ld %ld\n", usual, redirected, detoured, value);
    return 0;
}
