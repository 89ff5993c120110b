#include "core/record/execution.h"

#include "core/record/codec.h"

#define STRUCT struct record_execution
static const struct field execution_fields[] = {
	FIELD(wall_ns, number_codec, IF_SET),
	FIELD(user_ns, number_codec, IF_SET),
	FIELD(system_ns, number_codec, IF_SET),
	FIELD(max_rss_bytes, number_codec, IF_SET),
	FIELD(tree_memory_bytes, number_codec, IF_SET),
	FIELD(exit_code, integer_codec, ALWAYS),
	FIELD(signal, nonzero_codec, ALWAYS),
	FIELD(timed_out, flag_codec, ALWAYS),
	FIELD(stopped, flag_codec, IF_SET),
	FIELD(failed, flag_codec, IF_SET),
};
const struct codec execution_codec = OBJECT_CODEC(execution_fields);

const struct timing_figure timing_figures[TIMING_FIGURE_COUNT] = {
	{ "wall_ns", "ns", offsetof(STRUCT, wall_ns) },
	{ "user_ns", "ns", offsetof(STRUCT, user_ns) },
	{ "system_ns", "ns", offsetof(STRUCT, system_ns) },
	{ "max_rss_bytes", "bytes", offsetof(STRUCT, max_rss_bytes) },
	{ "tree_memory_bytes", "bytes", offsetof(STRUCT, tree_memory_bytes) },
};
#undef STRUCT

double execution_figure(const struct record_execution *execution,
			const struct timing_figure *figure)
{
	return *(const double *)(const void *)((const char *)execution + figure->offset);
}

struct record_execution *record_execution_new(void)
{
	return codec_new(&execution_codec);
}

struct record_execution *execution_list_add(struct execution_list *list)
{
	return codec_list_add(&execution_codec, list);
}

void execution_list_take(struct execution_list *list, struct execution_list *more)
{
	EACH(execution, *more)
		*ARRAY_ADD(list->items, list->count) = *execution;
	free(more->items);
	*more = (struct execution_list){ 0 };
}

void execution_list_free(struct execution_list *list)
{
	EACH(execution, *list)
		codec_clear(&execution_codec, execution);
	free(list->items);
	*list = (struct execution_list){ 0 };
}
