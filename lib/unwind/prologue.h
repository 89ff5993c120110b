/* Works out a frame pointer that was not saved, from the code that set up the frame. Searching the
 * stack for it would find stale frames, and so wrong callers. */
#ifndef LIB_UNWIND_PROLOGUE_H
#define LIB_UNWIND_PROLOGUE_H

#include "lib/unwind/modules.h"

/* How far the frame pointer lies above the stack pointer at a site whose rule goes by the frame
 * pointer. False if the frame's size varies, or the code is not understood. */
bool prologue_frame_bytes(struct site *site, uint64_t *bytes);

#endif
