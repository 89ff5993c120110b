/* What heaptrack-witness.so appends to the file that the variable names. */
#ifndef PLUGINS_HEAPTRACK_PRELOAD_WITNESS_H
#define PLUGINS_HEAPTRACK_PRELOAD_WITNESS_H

#define WITNESS_VARIABLE "PROFRUN_HEAPTRACK_WITNESS"
#define WITNESS_STARTED "started\n"
#define WITNESS_CHILDREN "children\n"
#define WITNESS_OWN_NEW "own new\n"
#define WITNESS_MEMALIGN "memalign\n"
#define WITNESS_REALLOC_FREES "realloc frees\n"
#define WITNESS_EXITED "exited\n"

#endif
