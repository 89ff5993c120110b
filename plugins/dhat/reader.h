/* DHAT's JSON (version 2), from valgrind or from Rust's dhat crate, read as a stream. */
#ifndef PLUGINS_DHAT_READER_H
#define PLUGINS_DHAT_READER_H

#include "lib/base/error.h"
#include "lib/valgrind/frame.h"

enum {
	DHAT_SIZE_LIMIT = 1 << 30,
	DHAT_VALUE_LIMIT = 4 << 20, /* bytes in one site, one frame or the command */
	DHAT_DEPTH_LIMIT = 4096
};

enum dhat_mode { DHAT_HEAP, DHAT_COPY, DHAT_AD_HOC };

/* In heap mode, the first four are the profile's columns. The other modes have the first two. */
enum dhat_figure {
	DHAT_BLOCKS,
	DHAT_BYTES,
	DHAT_PEAK_BYTES, /* live when the whole heap peaked */
	DHAT_END_BYTES,
	DHAT_READ_BYTES,
	DHAT_WRITTEN_BYTES,
	DHAT_LIFETIMES,
	DHAT_FIGURE_COUNT
};

/* One allocating stack: a "program point". */
struct dhat_site {
	int64_t figures[DHAT_FIGURE_COUNT];
	size_t first_index, depth; /* its stretch of `indexes` */
};

struct dhat_file {
	enum dhat_mode mode;
	bool from_rust, has_lifetimes, has_accesses;
	char *command, *time_unit; /* either may be NULL */
	double short_lifetime; /* DHAT's own threshold, in that unit; NaN if it gives none */
	int64_t totals[DHAT_FIGURE_COUNT]; /* but for DHAT_LIFETIMES */

	struct dhat_site *sites;
	size_t site_count;
	uint32_t *indexes; /* into `frames`, innermost first; all are checked */
	size_t index_count;
	struct valgrind_frame *frames;
	size_t frame_count;
};

/* `file` starts zeroed, and is to be freed whatever the result. */
bool dhat_file_read(struct dhat_file *file, const char *path, struct error *error);
void dhat_file_free(struct dhat_file *file);
/* Takes off what a forked child inherited, as a snapshot at the fork shows it. The peaks stay. */
void dhat_file_subtract(struct dhat_file *file, const struct dhat_file *at_fork);
/* Sets that figure to 0 throughout. */
void dhat_file_drop(struct dhat_file *file, enum dhat_figure figure);
bool dhat_file_has(const struct dhat_file *file, enum dhat_figure figure);

#endif
