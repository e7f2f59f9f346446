// Serves a replay's read() calls from the bytes that were copied with its snapshot.
#include "sandbox/stub/stub.h"

#include <string.h>

static struct {
    uint64_t at_start, now;
} positions[REPLAY_MAX_INPUTS];

// The file may go on beyond what was copied, so a read that reaches past that is not served.
bool input_read(int fd, uint64_t buffer_addr, uint64_t size)
{
    for (size_t i = 0; i < REPLAY_MAX_INPUTS; i++) {
        const ReplayInput *input = &STUB_REPLAY_SHARED->inputs[i];
        uint64_t from_addr =
            STUB_BASE + REPLAY_INPUT_OFFSET + i * REPLAY_INPUT_BYTES + positions[i].now;

        if (input->size && input->fd == fd && size <= input->size - positions[i].now) {
            memcpy((void *)buffer_addr, (const void *)from_addr, size);
            positions[i].now += size;
            return true;
        }
    }
    return false;
}

void input_rewind(void)
{
    for (size_t i = 0; i < REPLAY_MAX_INPUTS; i++)
        positions[i].now = positions[i].at_start;
}

void input_advance(void)
{
    for (size_t i = 0; i < REPLAY_MAX_INPUTS; i++)
        positions[i].at_start = positions[i].now;
}
