#include "prove/keeper.h"

#include "base/clock.h"

#define MOST_WINDOWS 48
#define FIRST_INTERVAL_NS (50 * NS_PER_MS)

Keeper *keeper_new(uint64_t limit_bytes, uint64_t pause_limit_ns)
{
    Keeper *keeper = g_new(Keeper, 1);

    *keeper = (Keeper){
        .windows = g_ptr_array_new_with_free_func((GDestroyNotify)long_window_free),
        .budget.limit_bytes = limit_bytes,
        .pause_limit_ns = pause_limit_ns,
        .interval_ns = FIRST_INTERVAL_NS,
    };
    return keeper;
}

void keeper_free(Keeper *keeper)
{
    g_ptr_array_unref(keeper->windows);
    g_clear_error(&keeper->failure);
    g_free(keeper);
}

static const LongWindow *latest_of(const Keeper *keeper, pid_t pid)
{
    for (guint i = keeper->windows->len; i--;) {
        const LongWindow *window = keeper->windows->pdata[i];

        if (window->state.pid == pid)
            return window;
    }
    return NULL;
}

// The next window may share no page with the last.
static bool is_full(const Keeper *keeper, pid_t pid)
{
    const LongWindow *latest = latest_of(keeper, pid);
    uint64_t next_bytes = latest ? latest->entries->len * sizeof(KeptPage) : 0;

    return keeper->windows->len >= MOST_WINDOWS ||
           keeper->budget.used_bytes + next_bytes > keeper->budget.limit_bytes;
}

// Drops every other one, never the latest unless it is alone, and halves the rate to match.
static void thin_out(Keeper *keeper)
{
    for (int i = MAX((int)keeper->windows->len - 2, 0); i >= 0; i -= 2)
        g_ptr_array_remove_index(keeper->windows, (guint)i);
    keeper->interval_ns *= 2;
}

uint64_t keeper_offer(Keeper *keeper, const ThreadState *state)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns < keeper->due_ns)
        return 0;
    while (keeper->windows->len && is_full(keeper, state->pid))
        thin_out(keeper);
    LongWindow *window = long_window_take(state, latest_of(keeper, state->pid), &keeper->budget,
                                          now_ns + keeper->pause_limit_ns,
                                          keeper->failure ? NULL : &keeper->failure);

    if (window)
        g_ptr_array_add(keeper->windows, window);
    uint64_t end_ns = clock_now_ns();

    keeper->due_ns = end_ns + keeper->interval_ns;
    return end_ns - now_ns;
}
