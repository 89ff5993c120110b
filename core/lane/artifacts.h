/* The files that a lane declared, as the runner looks after them. */
#ifndef CORE_LANE_ARTIFACTS_H
#define CORE_LANE_ARTIFACTS_H

#include "core/lane/capture_data.h"

/* Whether a lane may give an artifact this file name. */
bool artifacts_check_filename(const char *lane, const char *filename, struct error *error);
/* Makes the folders, and removes what an earlier capture of this lane left in them. */
bool artifacts_prepare(const struct capture *capture, struct error *error);
/* Fails the capture if a REQUIRED artifact is absent. */
void artifacts_check_required(struct capture *capture);
void artifacts_remove_temporary(const struct capture *capture);
/* The record's capture_path, or NULL if there is no such file. */
char *artifacts_capture_path(const struct capture *capture);

/* The last few lines of some output, as one line for a message. NULL if it is blank. */
char *output_last_words(const char *bytes, size_t length);

#endif
