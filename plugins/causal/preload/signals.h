/* Shares the sampler's signal with the program, which can neither take it over nor block it. */
#ifndef PLUGINS_CAUSAL_PRELOAD_SIGNALS_H
#define PLUGINS_CAUSAL_PRELOAD_SIGNALS_H

void signals_install(void);
void signals_unblock(void); /* in the calling thread */

#endif
