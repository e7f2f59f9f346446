#include "sandbox/window/spin.h"

#define MAX_CYCLE_STEPS 1024

// Whether the general registers and flags come back to what they are now.
static bool registers_repeat(Sandbox *sandbox)
{
    StubShared *shared = sandbox->shared;
    StubReply reply;

    shared->until_repeat = true;
    shared->step_limit = shared->steps + MAX_CYCLE_STEPS;
    sandbox_send(sandbox, (StubRequest){ .kind = STUB_RUN });
    return sandbox_await(sandbox, &reply) && reply.kind == STUB_REPEAT;
}

bool spin_detect(Sandbox *sandbox, const Mirror *mirror)
{
    // Almost every loop fails this first test, which spares it the checksums.
    if (!registers_repeat(sandbox))
        return false;
    g_autofree uint8_t *xstate = g_memdup2(sandbox->shared->xstate, STUB_XSTATE_BYTES);
    uint32_t checksum = mirror_checksum(mirror);

    return registers_repeat(sandbox) && checksum == mirror_checksum(mirror) &&
           memcmp(xstate, sandbox->shared->xstate, STUB_XSTATE_BYTES) == 0;
}
