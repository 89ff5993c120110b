/* INT, TERM, HUP and QUIT ask a run to end in good order. */
#ifndef CORE_PROCESS_INTERRUPT_H
#define CORE_PROCESS_INTERRUPT_H

#include <stdbool.h>

void interrupt_catch(void);
bool interrupt_pending(void);
int interrupt_signal(void); /* the first that came, or 0 */
int interrupt_count(void);

#endif
