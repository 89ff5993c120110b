// Reports 2.5 ms an iteration, in microseconds, and a counter of 7.
#include <benchmark/benchmark.h>

static void fixed(benchmark::State &state)
{
	while (state.KeepRunning())
		state.SetIterationTime(0.0025);
	state.counters["widgets"] = 7;
}
BENCHMARK(fixed)->UseManualTime()->Iterations(1)->Unit(benchmark::kMicrosecond);

BENCHMARK_MAIN();
