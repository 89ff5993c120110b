/* A value as typed after --set, as an option of every type.
 * Seeds: options/[a-z]*
 */
#include "core/lane/option.h"
#include "core/record/capture.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	for (enum profrun_type type = PROFRUN_STRING; type <= PROFRUN_LIST; type++) {
		bool chooses = type == PROFRUN_CHOICE || type == PROFRUN_LIST;
		struct lane_option option = { .name = (char[]){ "option" },
					      .allowed = chooses ? (char[]){ "a|b_c" } : NULL,
					      .type = type };
		struct lane lane = { .name = option.name, .options = &option, .option_count = 1 };
		AUTO_ERROR struct error error = { 0 };
		AUTO_PAIRS struct pairs values = { 0 };
		if (lane_set_option(&lane, &values, option.name, text, "/", &error) ==
		    (error.message != NULL))
			abort();
		AUTO_RECORD_CAPTURE struct record_capture *capture = record_capture_new();
		EACH(stored, values) {
			struct option_number number = option_number(
				&option, option_is_numeric(type) ? stored->value : NULL);
			record_capture_add_option(capture, stored, type, number.whole, number.real);
		}
		error_clear(&error);
		option_find(&lane, text, &error);
		option_check_declaration(&(struct profrun_option){ "option", type, "1", "", text },
					 NULL);
	}
}
