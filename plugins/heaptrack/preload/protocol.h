/* The lines that heaptrack-shim.so appends to the file that the variable names. */
#ifndef PLUGINS_HEAPTRACK_PRELOAD_PROTOCOL_H
#define PLUGINS_HEAPTRACK_PRELOAD_PROTOCOL_H

#define NOTES_VARIABLE "PROFRUN_HEAPTRACK_NOTES"

#define NOTE_STARTED "started"
#define NOTE_EXITED "exited"
#define NOTE_CHILDREN "children"
#define NOTE_OWN_NEW "own new"
#define NOTE_PRIVATE_BINDING "private binding"
#define NOTE_FAILED_REALLOC "failed realloc"
#define NOTE_LOADER_LOCK "allocation under the loader's lock"
#define NOTE_AFTER_STOP "allocation after the stop"
/* Then, in hex: its first address, its end, and its file's inode and time of change. Last, the
 * path. */
#define NOTE_MODULE "module "

#endif
