#include "lib/base/encoding.h"

#include <iconv.h>
#include <string.h>

size_t utf8_bom_length(const char *bytes, size_t length)
{
	static const char mark[] = { '\xef', '\xbb', '\xbf' };
	return length >= sizeof mark && memcmp(bytes, mark, sizeof mark) == 0 ? sizeof mark : 0;
}

bool text_decode_utf16(struct text *text, const char *name, struct error *error)
{
	if (!str_starts(text_string(text), "\xff\xfe") &&
	    !str_starts(text_string(text), "\xfe\xff"))
		return true;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return error_errno(error, "%s: cannot decode UTF-16", name);
	size_t left = text->length, capacity = 2 * left, room = capacity;
	AUTO_FREE char *decoded = xmalloc(capacity);
	char *from = text->data, *to = decoded;
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	text_truncate(text, 0);
	text_add_bytes(text, decoded, capacity - room);
	return !left ||
	       error_set(error, "%s: it starts as UTF-16, but is not; save it as UTF-8", name);
}
