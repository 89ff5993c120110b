/* Replaces declared {names}. `${name}` is never one, and a value is never searched for more. */
#ifndef CORE_CATALOG_TEMPLATE_H
#define CORE_CATALOG_TEMPLATE_H

#include "core/catalog/catalog.h"

/* The pair whose {name} starts at `at`, which lies in `text`; or NULL. */
const struct pair *template_match(const char *text, const char *at, const struct pairs *values);

/* Both give NULL for NULL. */
char *template_expand(const char *text, const struct pairs *values);
/* For text that /bin/sh will read: each value stays text, within one word. */
char *template_expand_script(const char *script, const struct pairs *values);

/* The bytes of all texts of a workload with these values in them, counted until they pass `most`.
 * `variant_env` may be NULL. */
size_t template_spec_size(const struct workload_spec *spec, const struct pairs *variant_env,
			  const struct pairs *values, size_t most);

bool template_mentions(const char *text, const char *name); /* accepts NULL text */
bool template_pairs_mention(const struct pairs *pairs, const char *name);
bool template_spec_mentions(const struct workload_spec *spec, const char *name);

#endif
