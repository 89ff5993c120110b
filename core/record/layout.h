/* Where this copy of profrun keeps its own files: found from /proc/self/exe, so that the build
 * tree, a DESTDIR and a moved prefix all work. The paths live until the process ends. */
#ifndef CORE_RECORD_LAYOUT_H
#define CORE_RECORD_LAYOUT_H

const char *layout_program(void);
const char *layout_lane_directory(void);
const char *layout_libexec_directory(void);

#endif
