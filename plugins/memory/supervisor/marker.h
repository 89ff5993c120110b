/* Marks the blocks of a process that can be reached from given roots, by reading its memory.
 *
 * Any aligned word that holds an address in a block, or in its middle, keeps that block. The top 16
 * bits are ignored, since runtimes keep tags there. A second pass can look between the words too,
 * for the pointers of packed structures. Those must be to a block's start, or chance would keep
 * many. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_MARKER_H
#define PLUGINS_MEMORY_SUPERVISOR_MARKER_H

#include "plugins/memory/analyser/analyser.h"
#include "plugins/memory/supervisor/address_space.h"

enum block_mark { MARK_NONE, MARK_REACHED, MARK_LOST_DIRECTLY, MARK_LOST_INDIRECTLY };

struct marked_block {
	uint64_t address, size : 62, mark : 2;
};

struct marker {
	const struct address_space *space;
	struct marked_block *blocks; /* in order of address */
	size_t count, unmarked;
	bool failed; /* some memory could not be read */

	enum block_mark marking;
	bool in_libc, reads_unaligned;
	uint64_t last_word, last_end; /* of the words read last, which the next ones may continue */
	size_t first_sought, last_sought; /* all the blocks outside them have been reached */
	uint64_t filter_mask, index_mask, window_mask; /* each table's size, less 1 */
	uint64_t *page_filter;
	uint32_t *first_in_page; /* by the low bits of a page's number, so it may be of another */
	uint32_t *pending;
	size_t pending_count;
	struct memory_window *windows;
	uint64_t *buffer;
};

/* Blocks that the process inherited, or that the loader made, start as reached. */
void marker_start(struct marker *marker, const struct address_space *space,
		  const struct process *process);
void marker_add_pointers(struct marker *marker, const uint64_t *words, size_t count);
/* Leaves out the blocks that lie in the range. `in_libc` tells that it is glibc's own data. */
void marker_add_range(struct marker *marker, uint64_t start, uint64_t end, bool in_libc);
/* Follows the pointers that have been added so far. False also after a failure. */
bool marker_has_unreached(struct marker *marker);
/* Starts the second pass. Add the ranges again after it. */
void marker_read_unaligned(struct marker *marker);
/* Marks each block that is left as lost. Of a cycle that nothing holds, one is lost directly. */
void marker_finish(struct marker *marker);
void marker_free(struct marker *marker);

#endif
