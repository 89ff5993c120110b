/* A limit on the evidence, held by a run, a record, a capture or a comparison. */
#ifndef CORE_RECORD_CAVEAT_H
#define CORE_RECORD_CAVEAT_H

#include "core/record/value.h"

struct record_caveat {
	char *kind, *message; /* never NULL */
	unknown_keys *unknown;
};

struct caveat_list { /* starts zeroed */
	struct record_caveat *items;
	size_t count;
};

extern const struct codec caveat_codec;

/* Adds it, unless one of the same kind and message is there. Gives that one, or the new one. */
struct record_caveat *caveat_add(struct caveat_list *list, const char *kind, const char *format,
				 ...) PRINTF_LIKE(3);
void caveat_add_all(struct caveat_list *list, const struct caveat_list *more);
const struct record_caveat *caveat_find(const struct caveat_list *list, const char *kind);
void caveat_list_free(struct caveat_list *list);

#endif
