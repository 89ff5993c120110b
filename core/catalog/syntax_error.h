/* Turns libyaml's failure into a message with a place and, for the common slips, the remedy. */
#ifndef CORE_CATALOG_SYNTAX_ERROR_H
#define CORE_CATALOG_SYNTAX_ERROR_H

#include <yaml.h>

#include "core/catalog/problems.h"

void syntax_error_report(const yaml_parser_t *parser, const char *bytes, size_t length,
			 struct problems *problems);

#endif
