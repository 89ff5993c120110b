/* Where this copy of profrun keeps its own files: found from /proc/self/exe, so that the build
 * tree, a DESTDIR and a moved prefix all work. The paths live until the process ends. */
#ifndef CORE_INSTALL_PATHS_H
#define CORE_INSTALL_PATHS_H

const char *install_program(void);
const char *install_lane_directory(void);
const char *install_libexec_directory(void);

#endif
