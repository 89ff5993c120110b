#include "core/install/paths.h"

#include "lib/base/file.h"
#include "relative_dirs.h"

const char *install_program(void)
{
	static char *program;
	if (!program)
		program = realpath("/proc/self/exe", NULL);
	return program ? program : "profrun";
}

/* The build tree has the default layout, whatever was configured. */
static char *beside_program(const char *configured, const char *in_build_tree)
{
	AUTO_FREE char *bin = path_directory(install_program());
	AUTO_FREE char *installed = path_join(bin, configured);
	AUTO_FREE char *built = path_join(bin, in_build_tree);
	char *found = realpath(installed, NULL);
	if (!found)
		found = realpath(built, NULL);
	return found ? found : STEAL(installed);
}

const char *install_lane_directory(void)
{
	static char *directory;
	if (!directory)
		directory = beside_program(BIN_TO_LANES, "../lib/profrun/lanes");
	return directory;
}

const char *install_libexec_directory(void)
{
	static char *directory;
	if (!directory)
		directory = beside_program(BIN_TO_LIBEXEC, "../libexec/profrun");
	return directory;
}
