#ifndef CORE_RUN_STEADINESS_H
#define CORE_RUN_STEADINESS_H

#include "core/record/record.h"

/* Adds caveats for drift, outliers and a slow first run among a record's wall times. */
void steadiness_add_caveats(struct record *record);

#endif
