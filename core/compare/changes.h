/* Why a figure changed: the functions whose own cost moved most between two stack profiles. */
#ifndef CORE_COMPARE_CHANGES_H
#define CORE_COMPARE_CHANGES_H

#include "core/compare/pairing.h"

/* Gives `changes` to those of the pairing's decided rows that a profile can explain. A profile that
 * cannot be read becomes one of the holder's caveats. */
void changes_explain(struct pairing *pairing, struct verdict_rows *rows, json_object *holder);

/* A function's name without what differs from one build to the next. */
char *changes_stable_name(const char *function) NEVER_NULL;

#endif
