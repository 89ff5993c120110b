// A Google Benchmark that fills a fixed time. An iteration does $N steps and allocates once, so a
// slower build runs fewer iterations and allocates less. With $TWICE, a second has the same name.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <vector>

static void fill(benchmark::State &state, long steps)
{
	while (state.KeepRunning()) {
		std::vector<long> numbers(1);
		for (long i = 0; i < steps; i++)
			benchmark::DoNotOptimize(numbers[0] += i);
	}
}

int main(int argc, char **argv)
{
	const char *steps = std::getenv("N");
	benchmark::RegisterBenchmark("fill", fill, steps ? std::atol(steps) : 1000);
	if (std::getenv("TWICE"))
		benchmark::RegisterBenchmark("fill", fill, 1000000);
	benchmark::Initialize(&argc, argv);
	benchmark::RunSpecifiedBenchmarks();
}
