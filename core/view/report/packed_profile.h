/* A profile as page/unpack.js reads it: gzip of one line of JSON, and then three lists of numbers.
 *
 * The JSON has the columns, the strings, the distinct sets of labels, and the lists' sizes. A
 * number takes 7 bits to a byte, the lowest first.
 *
 *   frames  for each: its function and its file or module, as strings, and 2 * line + is_runtime
 *   stacks  for each: how many outermost frames it shares with the one before, how many follow,
 *           2 * labels + truncated, and its values, each as 2 * magnitude + is_negative
 *   calls   for each frame that follows: which of its caller's known callees it is, counting from
 *           1; or 0 and then its number, which makes it a known callee if there is room
 *
 * A line of a program calls few functions, so most calls are the byte 1, which gzip packs well. */
#ifndef CORE_VIEW_REPORT_PACKED_PROFILE_H
#define CORE_VIEW_REPORT_PACKED_PROFILE_H

#include "lib/base/json.h"
#include "lib/base/text.h"

/* Reads the profile at `path`, a stack at a time. It also adds each column's sum to `totals`. */
bool profile_pack(const char *path, struct text *gzip, json_object *totals, struct error *error);

#endif
