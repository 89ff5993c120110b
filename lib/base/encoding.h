/* Turning a file's bytes into UTF-8 text. */
#ifndef LIB_BASE_ENCODING_H
#define LIB_BASE_ENCODING_H

#include "lib/base/error.h"
#include "lib/base/text.h"

/* The length of the UTF-8 byte order mark that the bytes start with, or 0. */
size_t utf8_bom_length(const char *bytes, size_t length);
/* Converts text that starts with UTF-16's byte order mark to UTF-8, and leaves any other as it is.
 * `name` goes into the error. */
bool text_decode_utf16(struct text *text, const char *name, struct error *error);

#endif
