/* What the lane tells the sink, through the supervisor's command line: these words, in order. */
#ifndef PLUGINS_MEMORY_SINK_WORDS_H
#define PLUGINS_MEMORY_SINK_WORDS_H

enum sink_word {
	SINK_FINDINGS_PATH,
	SINK_SPILL_PATH,
	SINK_TRACE_PATH, /* empty to keep none */
	SINK_LIFETIME_ROWS,
	SINK_LIVE_ROWS,
	SINK_ONE_POOL, /* 0 or 1 */
	SINK_WORD_COUNT
};

#endif
