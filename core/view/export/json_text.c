#include "core/view/export/json_text.h"

#include <inttypes.h>

#include "lib/base/json.h"

void put_quoted(FILE *out, const char *before, const char *text)
{
	AUTO_JSON json_object *string = json_string(text);
	fprintf(out, "%s%s", before, json_line(string));
}

void put_time(FILE *out, const char *before, int64_t ns, int64_t unit_ns)
{
	fprintf(out, "%s%" PRId64 ".%0*" PRId64, before, ns / unit_ns, unit_ns == 1000 ? 3 : 6,
		ns % unit_ns);
}
