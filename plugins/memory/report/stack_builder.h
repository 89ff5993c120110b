/* Hands the findings' stacks to the core as the samples of a profile. */
#ifndef PLUGINS_MEMORY_REPORT_STACK_BUILDER_H
#define PLUGINS_MEMORY_REPORT_STACK_BUILDER_H

#include <profrun/lane.h>

#include "plugins/memory/analyser/findings.h"

struct stack_builder;

/* To be freed. */
struct stack_builder *stack_builder_new(profrun_job *job, const struct findings *findings);
/* The stack may be NO_NUMBER. `leaf` is NULL, or the name of one more frame that it calls. */
void stack_builder_sample(struct stack_builder *builder, profrun_set *profile, uint32_t stack,
			  const char *leaf, const int64_t *values, size_t count);
/* A site with no stack is shown as its pool. */
void stack_builder_site(struct stack_builder *builder, profrun_set *profile,
			const struct stack_totals *site, const int64_t *values, size_t count);

#endif
