# Builds a lane and the library that it preloads, from pkg-config alone.
PKG_CONFIG ?= pkg-config
CFLAGS ?= -std=c99 -O2 -Wall -Wextra
lanedir = $(shell $(PKG_CONFIG) --variable=lanedir profrun)
helperdir = $(shell $(PKG_CONFIG) --variable=helperdir profrun)

all: fsync.so fsync-preload.so

fsync.so: fsync.c
	$(CC) $(CFLAGS) $(shell $(PKG_CONFIG) --cflags profrun) -shared -fPIC $(LDFLAGS) -o $@ $<

fsync-preload.so: preload.c
	$(CC) $(CFLAGS) -shared -fPIC $(LDFLAGS) -o $@ $<

check: all
	profrun lanes --verify fsync.so

install: all
	install -D -m 644 fsync.so "$(DESTDIR)$(lanedir)/fsync.so"
	install -D -m 644 fsync-preload.so "$(DESTDIR)$(helperdir)/fsync-preload.so"

clean:
	rm -f fsync.so fsync-preload.so

.PHONY: all check install clean
