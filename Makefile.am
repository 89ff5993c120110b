# One non-recursive build. Each folder's Makemodule.am adds to the lists below.
#
# What gets installed is built under out/ in the installed layout, so profrun finds its lanes and
# helpers from /proc/self/exe in both places. Shared objects are modules that nothing links to, so
# they are linked as programs with -shared and need no libtool.

lanedir = $(pkglibdir)/lanes

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir) -I$(srcdir)/include \
	$(JSON_CFLAGS) $(YAML_CFLAGS) $(DW_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) $(CUNIT_CFLAGS) \
	$(DEFLATE_CFLAGS) $(LZMA_CFLAGS)
# For code that runs inside or right beside a workload, where a sanitizer would change the figures.
PLAIN_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden $(WARNING_CFLAGS)
AM_CFLAGS = $(PLAIN_CFLAGS) $(SANITIZER_CFLAGS)
ARFLAGS = cr
AM_LDFLAGS = -Wl,--as-needed
LINK_AS_MODULE = $(AM_LDFLAGS) -shared $(NO_UNDEFINED) -Wl,--exclude-libs,ALL

BASE_LIBS = lib/libbase.a $(JSON_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) -lm
SYMBOL_LIBS = lib/libsymbol.a $(DW_LIBS) $(DEFLATE_LIBS) $(LZMA_LIBS) $(IBERTY_LIBS)
CORE_LIBS = core/libcore.a $(SYMBOL_LIBS) $(BASE_LIBS) $(YAML_LIBS)
UNIT_LIBS = tests/libunit.a $(CUNIT_LIBS)
FUZZ_LIBS = tests/libfuzz.a $(LIBFUZZER_FLAGS)

bin_PROGRAMS =
lane_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_LIBRARIES = lib/libbase.a lib/libsymbol.a core/libcore.a
lib_libbase_a_SOURCES =
lib_libsymbol_a_SOURCES =
core_libcore_a_SOURCES =
out_bin_profrun_SOURCES =
pkginclude_HEADERS = include/profrun/lane.h include/profrun/mark.h
dist_pkgdata_DATA = conf/catalog.yaml
unit_tests =
scenario_tests =
fuzz_targets =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE autogen.sh dev packages.txt docs

include lib/base/Makemodule.am
include lib/inject/Makemodule.am
include lib/perfevent/Makemodule.am
include lib/proc/Makemodule.am
include lib/sampler/Makemodule.am
include lib/ring/Makemodule.am
include lib/stats/Makemodule.am
include lib/supervise/Makemodule.am
include lib/symbol/Makemodule.am
include lib/trace/Makemodule.am
include lib/unwind/Makemodule.am
include lib/timeline/Makemodule.am
include lib/valgrind/Makemodule.am
include core/attach/Makemodule.am
include core/catalog/Makemodule.am
include core/bisect/Makemodule.am
include core/cli/Makemodule.am
include core/compare/Makemodule.am
include core/git/Makemodule.am
include core/history/Makemodule.am
include core/host/Makemodule.am
include core/init/Makemodule.am
include core/install/Makemodule.am
include core/lane/Makemodule.am
include core/layout/Makemodule.am
include core/process/Makemodule.am
include core/record/Makemodule.am
include core/run/Makemodule.am
include core/shard/Makemodule.am
include core/verify/Makemodule.am
include core/view/Makemodule.am
include core/view/export/Makemodule.am
include core/view/report/Makemodule.am
include plugins/callgrind/Makemodule.am
include plugins/causal/Makemodule.am
include plugins/counters/Makemodule.am
include plugins/dhat/Makemodule.am
include plugins/heaptrack/Makemodule.am
include plugins/massif/Makemodule.am
include plugins/memory/Makemodule.am
include plugins/memory/preload/Makemodule.am
include plugins/perf/Makemodule.am
include plugins/wait/Makemodule.am
include plugins/wss/Makemodule.am
include plugins/zones/Makemodule.am
include man/Makemodule.am
include examples/Makemodule.am
include tests/Makemodule.am
