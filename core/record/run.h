/* run.json (profrun.run/v1): the run as a whole, and the workloads that it set out to measure. */
#ifndef CORE_RECORD_RUN_H
#define CORE_RECORD_RUN_H

#include "core/record/caveat.h"

enum run_status {
	RUN_STATUS_UNKNOWN, /* not set yet, or a later release's */
	RUN_STATUS_RUNNING,
	RUN_STATUS_COMPLETE,
	RUN_STATUS_INTERRUPTED,
	RUN_STATUS_FAILED,
	RUN_STATUS_INCOMPLETE,
};

struct run_host {
	char *hostname, *kernel, *arch, *cpu_model;
	int64_t cpu_count, memory_bytes; /* 0 if unknown */
	unknown_keys *unknown;
};

struct run_git {
	char *commit; /* never NULL */
	bool dirty;
	int64_t diff_crc32; /* or NO_INTEGER */
	unknown_keys *unknown;
};

struct run_against {
	char *revision, *commit; /* never NULL */
	struct strlist new_workloads; /* names that the revision's own catalog lacks */
	unknown_keys *unknown;
};

/* Which part of a catalog a run with --shard has. */
struct run_shard {
	int64_t index, count, catalog_workload_count;
	char *catalog_digest;
	unknown_keys *unknown;
};

/* What a merged run keeps of each shard's own run.json. */
struct merged_shard {
	int64_t index;
	enum run_status status;
	char *version;
	int64_t started_unix_ns, finished_unix_ns, seed, workload_count;
	struct run_host host;
	struct run_git *git;
	unknown_keys *unknown;
};

/* All but the planned workloads, which are streamed. */
struct run_info {
	enum run_status status;
	char *version;
	int64_t started_unix_ns, finished_unix_ns; /* 0 if unknown, or not yet */
	struct integer_list resumed_unix_ns;
	int64_t seed;
	struct run_host host;
	struct run_git *git; /* NULL outside a repository */
	char *catalog_path;
	int64_t workload_count;
	struct caveat_list caveats;
	struct run_against *against; /* NULL without --against */
	struct run_shard *shard; /* NULL without --shard */
	struct {
		struct merged_shard *items;
		size_t count;
	} shards;
	int64_t slurm_shards; /* or 0 */
	struct strlist slurm_jobs;
	unknown_keys *unknown;
};

extern const struct codec run_info_codec, run_host_codec;

/* The structs above hold no NaN, so they may start zeroed, but for run_git's diff_crc32. */
void run_info_clear(struct run_info *info);
void run_info_copy(struct run_info *to, const struct run_info *from); /* replaces `to` */

/* Each _free accepts NULL, each _duplicate gives NULL for NULL, and NULL equals only NULL. */
void run_host_copy(struct run_host *to, const struct run_host *from); /* replaces `to` */
struct run_host *run_host_duplicate(const struct run_host *host);
bool run_host_equal(const struct run_host *a, const struct run_host *b);
void run_host_free(struct run_host *host);
struct run_git *run_git_duplicate(const struct run_git *git);
bool run_git_equal(const struct run_git *a, const struct run_git *b);
void run_git_free(struct run_git *git);
void run_shard_free(struct run_shard *shard);

#endif
