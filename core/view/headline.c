#include "core/view/headline.h"

#include "lib/base/text.h"

enum { DEFAULT_METRIC_COUNT = 4 };

static size_t default_count(const json_object *summary, const char *shape)
{
	if (str_equal(shape, "metrics"))
		return DEFAULT_METRIC_COUNT;
	return str_equal(shape, "profiles") || !json_first_member(json_get(summary, "profiles"));
}

void headline_names(const json_object *summary, const char *shape, struct strlist *names)
{
	json_object *chosen = json_get(summary, "headline"), *all = json_get(summary, shape);
	JSON_EACH(item, chosen) {
		const char *name = json_as_string(item);
		if (json_get(all, name) && !strlist_contains(names, name))
			strlist_add(names, name);
	}
	size_t left = json_length(chosen) ? 0 : default_count(summary, shape);
	for (struct lh_entry *member = json_first_member(all); member && left--;
	     member = member->next)
		strlist_add(names, JSON_KEY(member));
}

json_object *headline_stand_in(const json_object *capture)
{
	json_object *summary = json_object_new_object();
	json_object *metrics = json_ensure_object(summary, "metrics");
	JSON_EACH_MEMBER(metric, json_get(capture, "metrics"))
		json_set_number(json_ensure_object(metrics, JSON_KEY(metric)), "value",
				json_as_number(JSON_VALUE(metric)));
	return summary;
}
