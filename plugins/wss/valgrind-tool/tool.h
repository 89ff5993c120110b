/* A valgrind tool that counts the distinct pages touched in each window of instructions.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Valgrind's headers, after the platform macros that they expect from the build. */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_TOOL_H
#define PLUGINS_WSS_VALGRIND_TOOL_TOOL_H

#define VGO_linux 1
#if defined(__x86_64__)
#define VGA_amd64 1
#define VGP_amd64_linux 1
#define VGPV_amd64_linux_vanilla 1
#elif defined(__aarch64__)
#define VGA_arm64 1
#define VGP_arm64_linux 1
#define VGPV_arm64_linux_vanilla 1
#endif

#include <valgrind/pub_tool_basics.h>

#include <valgrind/pub_tool_libcassert.h>
#include <valgrind/pub_tool_libcbase.h>
#include <valgrind/pub_tool_libcprint.h>
#include <valgrind/pub_tool_machine.h>
#include <valgrind/pub_tool_mallocfree.h>
#include <valgrind/pub_tool_options.h>
#include <valgrind/pub_tool_tooliface.h>
#include <valgrind/pub_tool_xarray.h>

/* A word that valgrind leaves unused. Stores are cheapest there, beside those to the registers. */
#if defined(__x86_64__)
#include <valgrind/libvex_guest_amd64.h>
enum { CLOCK_OFFSET = offsetof(VexGuestAMD64State, pad0) };
#elif defined(__aarch64__)
#include <valgrind/libvex_guest_arm64.h>
enum { CLOCK_OFFSET = offsetof(VexGuestARM64State, pad0) };
#endif

static inline XArray *array_new(Word item_size)
{
	return VG_(newXA)(VG_(malloc), "wss", VG_(free), item_size);
}

#endif
