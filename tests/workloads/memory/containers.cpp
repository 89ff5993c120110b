// Two functions whose blocks are all allocated by the standard library.
#include <string>
#include <vector>

static const void *volatile sink;

extern "C" __attribute__((noinline)) void site_vectors()
{
	for (int i = 0; i < 1000; i++) {
		std::vector<int> numbers;
		numbers.push_back(i);
		sink = numbers.data();
	}
}

extern "C" __attribute__((noinline)) void site_strings()
{
	for (int i = 0; i < 100; i++) {
		std::string text(100, 'x');
		sink = text.data();
	}
}

int main()
{
	site_vectors();
	site_strings();
}
