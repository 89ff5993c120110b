# Builds a lane outside profrun's tree, from pkg-config alone.
PKG_CONFIG ?= pkg-config
CFLAGS ?= -std=c99 -O2 -Wall -Wextra
lanedir = $(shell $(PKG_CONFIG) --variable=lanedir profrun)

strace.so: strace.c
	$(CC) $(CFLAGS) $(shell $(PKG_CONFIG) --cflags profrun) -shared -fPIC $(LDFLAGS) -o $@ $<

check: strace.so
	profrun lanes --verify strace.so

install: strace.so
	install -D -m 644 strace.so "$(DESTDIR)$(lanedir)/strace.so"

clean:
	rm -f strace.so

.PHONY: check install clean
