#include "core/view/run_json.h"

#include "core/record/codec.h"
#include "core/view/stored_comparison.h"

bool run_json_print(FILE *out, struct stored_run *run, const struct selection *selection,
		    struct error *error)
{
	/* So that a damaged comparison leaves no half of a document. */
	AUTO_COMPARISON_ENDING struct comparison_ending ending = { 0 };
	if (!stored_comparison_read(run, NULL, NULL, NULL, &ending, error))
		return false;
	AUTO_JSON json_object *info = codec_write(&run_info_codec, &run->run_info);
	fputc('{', out);
	JSON_EACH_MEMBER(member, info) {
		AUTO_JSON json_object *key = json_string(JSON_KEY(member));
		fprintf(out, "%s:%s,\n", json_line(key), json_line(JSON_VALUE(member)));
	}
	fputs("\"records\":[", out);
	size_t count = 0;
	EACH_SELECTED(record, selection, run, error)
		fprintf(out, "%s\n%s", count++ ? "," : "", run->lines.line); /* as it is stored */
	if (error->message)
		return false;
	fputs("\n]", out);
	if (stored_comparison_exists(run)) {
		fputs(",\n\"comparison\":", out);
		if (!stored_comparison_write(out, run, selection, error))
			return false;
	}
	fputs("}\n", out);
	return true;
}

void report_json_print(FILE *out, const char *path)
{
	AUTO_JSON json_object *result = json_object_new_object();
	json_set_string(result, "report_path", path);
	fprintf(out, "%s\n", json_line(result));
}
