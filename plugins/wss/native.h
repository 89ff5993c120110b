/* The native method: the page tables' accessed bits, sampled by wss-sampler in windows of time. */
#ifndef PLUGINS_WSS_NATIVE_H
#define PLUGINS_WSS_NATIVE_H

#include <profrun/lane.h>

enum profrun_state native_plan(profrun_job *job);
enum profrun_state native_wrap(profrun_job *job, const char *const *argv);
enum profrun_state native_attach(profrun_job *job, int pid);
enum profrun_state native_summarize(profrun_job *job);

#endif
