// Two functions that allocate only through std::vector: site_parse 1,000 times, site_index 100.
#include <vector>

static void *volatile kept;

__attribute__((noinline)) void site_parse()
{
	for (int i = 0; i < 1000; i++)
		kept = std::vector<int>(100).data();
}

__attribute__((noinline)) void site_index()
{
	for (int i = 0; i < 100; i++)
		kept = std::vector<int>(100).data();
}

int main()
{
	site_parse();
	site_index();
}
