/* What the lane tells the analysis, through the supervisor's command line: these words, in order.
 */
#ifndef PLUGINS_MEMORY_ANALYSIS_ARGUMENTS_H
#define PLUGINS_MEMORY_ANALYSIS_ARGUMENTS_H

enum analysis_argument {
	ANALYSIS_FINDINGS_PATH,
	ANALYSIS_SPILL_PATH,
	ANALYSIS_MODULES_PATH,
	ANALYSIS_TRACE_PATH, /* empty to keep none */
	ANALYSIS_LIFETIME_ROWS,
	ANALYSIS_LIVE_ROWS,
	ANALYSIS_ONE_POOL, /* 0 or 1 */
	ANALYSIS_ARGUMENT_COUNT
};

#endif
