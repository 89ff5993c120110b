/* Finds the NOP_SYNC blocks of a C or C++ source file. */
#ifndef PLUGINS_WSS_SOURCE_H
#define PLUGINS_WSS_SOURCE_H

#include "lib/base/error.h"

enum { SOURCE_SIZE_LIMIT = 64 << 20, SOURCE_BLOCK_LIMIT = 1000 };

/* The lines of its #if and its #endif, counted from 1. */
struct source_block {
	size_t first, last;
};

/* Blocks pair up in order: an even one starts a region, and the next ends it. */
struct source {
	const char *path; /* borrowed */
	struct source_block *blocks;
	size_t count;
};

/* No block, or an odd number of them, is an error. */
bool source_read(struct source *source, const char *path, struct error *error);
void source_free(struct source *source);
#define AUTO_SOURCE CLEANUP(source_free)

#endif
