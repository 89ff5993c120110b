#include "core/record/source_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/file.h"

enum { SIZE_LIMIT = 16 << 20 };

bool source_file_read(const char *path, struct text *content, struct error *error)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, "%s is not a regular file", path);
	return file_read(path, SIZE_LIMIT, content, error);
}

uint32_t source_file_checksum(const struct text *content)
{
	return (uint32_t)crc32_z(0, (const Bytef *)text_string(content), content->length);
}

bool source_file_is_newer(const char *path, const char *program)
{
	struct stat source, built;
	return stat(path, &source) == 0 && stat(program, &built) == 0 &&
	       source.st_mtime > built.st_mtime;
}
