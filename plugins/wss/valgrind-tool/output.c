/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/output.h"

#include <linux/fcntl.h>
#include <valgrind/pub_tool_clientstate.h>

#include "plugins/wss/valgrind-tool/pages.h"
#include "plugins/wss/valgrind-tool/stacks.h"
#include "plugins/wss/valgrind-tool/timeline.h"

/* A line break in a word would end the header's line. */
static void write_word(VgFile *file, const HChar *word)
{
	VG_(fprintf)(file, " ");
	for (; *word; word++)
		VG_(fprintf)(file, "%c", (UChar)*word < ' ' ? ' ' : *word);
}

static void write_header(VgFile *file)
{
	VG_(fprintf)(file, "Working Set Measurement by profrun-wss\n\nCommand:       ");
	write_word(file, VG_(args_the_exename));
	for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++)
		write_word(file, *(HChar **)VG_(indexXA)(VG_(args_for_client), i));
	VG_(fprintf)(file, "\nInstructions:   %'llu\n", timeline_now());
	VG_(fprintf)(file, "Page size:      %llu B\n", 1ULL << page_shift);
	VG_(fprintf)(file, "Time Unit:      instructions\n");
	VG_(fprintf)(file, "Every:          %'lld units\n", timeline.step);
	VG_(fprintf)(file, "Tau:            %'lld units\n", timeline.window);
	VG_(fprintf)(file, "Threads:        %u\n\n--\n\n", timeline.threads);
}

static void write_summary(VgFile *file, const HChar *label, Bool of_code)
{
	Word count = VG_(sizeXA)(timeline.samples);
	double mean = 0, squares = 0;
	ULong peak = 0;
	for (Word i = 0; i < count; i++) {
		const struct sample *sample = VG_(indexXA)(timeline.samples, i);
		UInt pages = of_code ? sample->code_pages : sample->data_pages;
		double distance = pages - mean;
		mean += distance / (double)(i + 1);
		squares += distance * (pages - mean);
		peak = pages > peak ? pages : peak;
	}
	double variance = squares / (double)(count - 1), kib = (double)(1ULL << page_shift) / 1024;
	VG_(fprintf)
	(file, "%s WSS avg/var/peak:  %.1f/%.1f/%llu pages", label, mean, variance, peak);
	VG_(fprintf)
	(file, " (%'llu/%'llu/%'llu kB)\n", (ULong)(mean * kib), (ULong)(variance * kib),
	 (peak << page_shift) / 1024);
}

static void write_samples(VgFile *file)
{
	Bool has_info = stacks_source != NULL;
	VG_(fprintf)
	(file, "Working sets:\n%12s WSS_insn WSS_data%s\n", "t", has_info ? " info" : "");
	for (Word i = 0; i < VG_(sizeXA)(timeline.samples); i++) {
		const struct sample *sample = VG_(indexXA)(timeline.samples, i);
		HChar info[16] = "    -";
		if (sample->stack >= 0)
			VG_(sprintf)(info, " %4d", sample->stack);
		VG_(fprintf)
		(file, "%12llu %8u %8u%s\n", sample->time, sample->code_pages, sample->data_pages,
		 has_info ? info : "");
	}
	VG_(fprintf)(file, "\n");
	write_summary(file, "Insn", True);
	write_summary(file, "Data", False);
	VG_(fprintf)(file, "--\n\n");
}

static void write_stacks(VgFile *file)
{
	Int count = 0;
	ULong samples = 0;
	VG_(fprintf)(file, "Sample info:\n");
	for (const struct stack *stack; (stack = stacks_at(count)); count++) {
		VG_(fprintf)(file, "[%4d] refs=%u, loc=%s\n", count, stack->samples, stack->frames);
		samples += stack->samples;
	}
	VG_(fprintf)(file, "\nNumber of info/unique: %llu/%d\n--\n\n", samples, count);
}

static void write_passes(VgFile *file)
{
	VG_(fprintf)
	(file, "Footprints:\n%8s %12s %12s %8s %8s\n", "kind", "begin", "end", "insn", "data");
	for (Word i = 0; i < VG_(sizeXA)(timeline.passes); i++) {
		const struct pass *pass = VG_(indexXA)(timeline.passes, i);
		VG_(fprintf)
		(file, "%8s %12llu %12llu %8u %8u\n", pass->kind, pass->begin, pass->end,
		 pass->code_pages, pass->data_pages);
	}
	VG_(fprintf)(file, "--\n");
}

void output_write(const HChar *path)
{
	VgFile *file = VG_(fopen)(path, O_CREAT | O_TRUNC | O_WRONLY, 0666);
	if (!file) {
		VG_(umsg)("error: can't open output file '%s'\n", path);
		return;
	}
	write_header(file);
	write_samples(file);
	if (stacks_source)
		write_stacks(file);
	write_passes(file);
	VG_(fclose)(file);
}
