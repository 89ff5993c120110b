#include "core/record/run.h"

#include "core/record/codec.h"

static const char *const status_names[] = {
	[RUN_STATUS_RUNNING] = "running",	  [RUN_STATUS_COMPLETE] = "complete",
	[RUN_STATUS_INTERRUPTED] = "interrupted", [RUN_STATUS_FAILED] = "failed",
	[RUN_STATUS_INCOMPLETE] = "incomplete",
};
static const struct codec status_codec = ENUM_CODEC(status_names);

#define STRUCT struct run_host
static const struct field host_fields[] = {
	FIELD(hostname, text_codec, IF_SET),	 FIELD(kernel, text_codec, IF_SET),
	FIELD(arch, text_codec, IF_SET),	 FIELD(cpu_model, text_codec, IF_SET),
	FIELD(cpu_count, nonzero_codec, IF_SET), FIELD(memory_bytes, nonzero_codec, IF_SET),
};
const struct codec run_host_codec = OBJECT_CODEC(host_fields);
#undef STRUCT

#define STRUCT struct run_git
static const struct field git_fields[] = {
	FIELD(commit, name_codec, ALWAYS),
	FIELD(dirty, flag_codec, ALWAYS),
	FIELD(diff_crc32, integer_codec, IF_SET),
};
static const struct codec run_git_codec = OBJECT_CODEC(git_fields);
#undef STRUCT

#define STRUCT struct run_against
static const struct field against_fields[] = {
	FIELD(revision, name_codec, ALWAYS),
	FIELD(commit, name_codec, ALWAYS),
	FIELD(new_workloads, strlist_codec, IF_SET),
};
static const struct codec run_against_codec = OBJECT_CODEC(against_fields);
#undef STRUCT

#define STRUCT struct run_shard
static const struct field shard_fields[] = {
	FIELD(index, count_codec, ALWAYS),
	FIELD(count, count_codec, ALWAYS),
	FIELD(catalog_workload_count, count_codec, ALWAYS),
	FIELD(catalog_digest, text_codec, IF_SET),
};
static const struct codec run_shard_codec = OBJECT_CODEC(shard_fields);
#undef STRUCT

#define STRUCT struct merged_shard
static const struct field merged_shard_fields[] = {
	FIELD(index, count_codec, ALWAYS),
	FIELD(status, status_codec, ALWAYS),
	FIELD(version, text_codec, ALWAYS),
	FIELD(started_unix_ns, nonzero_codec, ALWAYS),
	FIELD(finished_unix_ns, nonzero_codec, ALWAYS),
	FIELD(seed, count_codec, ALWAYS),
	FIELD(host, run_host_codec, ALWAYS),
	POINTER(git, run_git_codec, ALWAYS),
	FIELD(workload_count, count_codec, ALWAYS),
};
static const struct codec merged_shard_codec = OBJECT_CODEC(merged_shard_fields);
#undef STRUCT

#define STRUCT struct run_info
static const struct field run_fields[] = {
	{ "schema", .constant = SCHEMA_RUN },
	FIELD(status, status_codec, ALWAYS),
	FIELD(version, text_codec, ALWAYS),
	FIELD(started_unix_ns, nonzero_codec, ALWAYS),
	FIELD(finished_unix_ns, nonzero_codec, ALWAYS),
	FIELD(seed, count_codec, ALWAYS),
	FIELD(host, run_host_codec, ALWAYS),
	POINTER(git, run_git_codec, ALWAYS),
	FIELD(catalog_path, text_codec, ALWAYS),
	FIELD(workload_count, count_codec, ALWAYS),
	ARRAY(caveats, caveat_codec, ALWAYS),
	POINTER(shard, run_shard_codec, ALWAYS),
	FIELD(slurm_shards, nonzero_codec, ALWAYS),
	POINTER(against, run_against_codec, IF_SET),
	ARRAY(resumed_unix_ns, count_codec, IF_SET),
	ARRAY(shards, merged_shard_codec, IF_SET),
	FIELD(slurm_jobs, strlist_codec, IF_SET),
};
const struct codec run_info_codec = OBJECT_CODEC(run_fields);
#undef STRUCT

void run_info_clear(struct run_info *info)
{
	codec_clear(&run_info_codec, info);
}

void run_info_copy(struct run_info *to, const struct run_info *from)
{
	codec_copy(&run_info_codec, to, from);
}

void run_host_copy(struct run_host *to, const struct run_host *from)
{
	codec_copy(&run_host_codec, to, from);
}

struct run_host *run_host_duplicate(const struct run_host *host)
{
	return codec_duplicate(&run_host_codec, host);
}

bool run_host_equal(const struct run_host *a, const struct run_host *b)
{
	return codec_equal(&run_host_codec, a, b);
}

void run_host_free(struct run_host *host)
{
	codec_free(&run_host_codec, host);
}

struct run_git *run_git_duplicate(const struct run_git *git)
{
	return codec_duplicate(&run_git_codec, git);
}

bool run_git_equal(const struct run_git *a, const struct run_git *b)
{
	return codec_equal(&run_git_codec, a, b);
}

void run_git_free(struct run_git *git)
{
	codec_free(&run_git_codec, git);
}

void run_shard_free(struct run_shard *shard)
{
	codec_free(&run_shard_codec, shard);
}
