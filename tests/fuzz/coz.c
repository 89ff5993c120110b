/* Coz's two formats, through the statistics.
 * Seeds: causal/[a-z]*
 */
#include "plugins/causal/estimate.h"
#include "plugins/causal/reader.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	AUTO_CAUSAL_PROFILE struct causal_profile profile = { 0 };
	if (!causal_profile_read(&profile, path, NULL))
		return;
	for (size_t point = 0; point < profile.point_count; point++) {
		AUTO_CAUSAL_ESTIMATE struct causal_estimate estimate = { 0 };
		causal_estimate(&estimate, &profile, point);
		for (size_t i = 0; i < profile.location_count; i++)
			causal_estimate_near(&estimate, i, 0.5, 0.15);
	}
}
