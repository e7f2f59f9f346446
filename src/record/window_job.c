#include "record/window_job.h"

WindowJob *window_job_new(uint64_t pause_ns)
{
    WindowJob *job = g_new(WindowJob, 1);

    *job = (WindowJob){ .instructions = g_array_new(false, false, sizeof(RanInstruction)),
                        .pause_ns = pause_ns,
                        .done = g_async_queue_new() };
    return job;
}

void window_job_free(WindowJob *job)
{
    window_result_clear(&job->result);
    g_array_unref(job->instructions);
    g_async_queue_unref(job->done);
    g_free(job);
}

static SiteId keep_instruction(void *context, uint64_t runtime_addr, const uint8_t *bytes,
                               size_t length)
{
    GArray *instructions = context;
    RanInstruction instruction = { runtime_addr, .length = (uint8_t)length };

    memcpy(instruction.bytes, bytes, length);
    g_array_append_val(instructions, instruction);
    return instructions->len - 1;
}

void window_job_read(WindowJob *job, WindowRunner *runner)
{
    window_finish(runner, keep_instruction, job->instructions, &job->result);
}

// The collector may free the job before the push has returned.
void window_job_hand_over(WindowJob *job)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(job->done);

    g_async_queue_push(done, job);
}

void window_job_name_sites(WindowJob *job, Capture *capture, pid_t pid)
{
    g_async_queue_pop(job->done);

    g_autofree SiteId *sites = g_new(SiteId, job->instructions->len);
    GArray *steps = job->result.trace->steps;

    for (guint i = 0; i < job->instructions->len; i++) {
        const RanInstruction *ran = &g_array_index(job->instructions, RanInstruction, i);

        sites[i] = capture_site_with_code(capture, pid, ran->runtime_addr, ran->bytes, ran->length);
        capture_add_source(capture, sites[i]);
    }
    for (Step *step = (Step *)steps->data; step < (Step *)steps->data + steps->len; step++)
        step->site = sites[step->site];
}
