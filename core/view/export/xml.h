#ifndef CORE_VIEW_EXPORT_XML_H
#define CORE_VIEW_EXPORT_XML_H

#include "lib/base/text.h"

/* Writes any bytes as character data or as an attribute's value. Control characters, which XML 1.0
 * cannot hold, are spelled \xNN. */
void xml_text(FILE *out, const char *format, ...) PRINTF_LIKE(2);

#endif
