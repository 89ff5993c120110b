#include "core/record/planned.h"

#include "core/record/codec.h"
#include "core/record/record.h"
#include "lib/base/text.h"

void planned_workload_from_json(struct planned_workload *workload, json_object *json)
{
	AUTO_PAIRS struct pairs params = { 0 };
	codec_read(&pairs_codec, &params, json_get(json, "params"));
	*workload = (struct planned_workload){
		.index = json_get_int(json, "index", 0),
		.label = label_format(json_get_string_or(json, "name", ""), &params,
				      json_get_string(json, "variant")),
		.line = xstrdup(json_line(json)),
	};
}

void planned_workload_clear(struct planned_workload *workload)
{
	free(workload->label);
	free(workload->line);
	*workload = (struct planned_workload){ 0 };
}

static void compare_key(const char *key, json_object *before, json_object *now,
			struct strlist *changes)
{
	json_object *old = json_get(before, key), *new = json_get(now, key);
	if (!str_equal(json_line(old), json_line(new)))
		strlist_add_owned(changes, xasprintf("%s was %.200s, and is now %.200s", key,
						     old ? json_line(old) : "not set",
						     new ? json_line(new) : "not set"));
}

void planned_workload_changes(const struct planned_workload *before,
			      const struct planned_workload *now, struct strlist *changes)
{
	if (str_equal(before->line, now->line))
		return;
	AUTO_JSON json_object *old = json_tokener_parse(before->line);
	AUTO_JSON json_object *new = json_tokener_parse(now->line);
	JSON_EACH_MEMBER(member, old)
		compare_key(JSON_KEY(member), old, new, changes);
	JSON_EACH_MEMBER(member, new)
		if (!json_object_object_get_ex(old, JSON_KEY(member), NULL))
			compare_key(JSON_KEY(member), old, new, changes);
}

void planned_run_changes(const struct run_info *before, const struct run_info *now,
			 struct strlist *changes)
{
	AUTO_JSON json_object *old = codec_write(&run_info_codec, before);
	AUTO_JSON json_object *new = codec_write(&run_info_codec, now);
	compare_key("shard", old, new, changes);
	compare_key("slurm_shards", old, new, changes);
	if (now->against)
		compare_key("against", old, new, changes);
}

char *planned_workload_what_runs(const struct planned_workload *workload)
{
	static const char *const keys[] = { "command", "shell",		"cwd",
					    "env",     "vars",		"stdin",
					    "setup",   "prepare",	"reset",
					    "load",    "figures",	"cpus",
					    "aslr",    "stop_after_ns", "bench_min_time_ns" };
	AUTO_JSON json_object *json = json_tokener_parse(workload->line);
	struct text text = { 0 };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (json_get(json, keys[i]))
			text_addf(&text, "%s %s\n", keys[i], json_line(json_get(json, keys[i])));
	return text_take(&text);
}
