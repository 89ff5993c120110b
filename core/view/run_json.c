#include "core/view/run_json.h"

#include "core/view/stored_comparison.h"

bool run_json_print(FILE *out, struct stored_run *run, const struct selection *selection,
		    struct error *error)
{
	AUTO_JSON json_object *comparison = NULL;
	if (!stored_comparison_load(run, selection, &comparison, error))
		return false;
	fputc('{', out);
	JSON_EACH_MEMBER(member, run->info) {
		AUTO_JSON json_object *key = json_string(JSON_KEY(member));
		fprintf(out, "%s:%s,\n", json_line(key), json_line(JSON_VALUE(member)));
	}
	fputs("\"records\":[", out);
	size_t count = 0;
	EACH_SELECTED(record, selection, run, error)
		fprintf(out, "%s\n%s", count++ ? "," : "", json_line(record));
	if (error->message)
		return false;
	fputs("\n]", out);
	if (comparison)
		fprintf(out, ",\n\"comparison\":%s", json_line(comparison));
	fputs("}\n", out);
	return true;
}
