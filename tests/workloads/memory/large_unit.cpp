/* Input for the compiler: it takes g++ -std=c++20 -g through over 100,000 distinct stacks. */
#include <bits/stdc++.h>

std::map<std::string, int> count_matches(const std::string &text, const std::string &pattern)
{
	std::map<std::string, int> counts;
	const std::regex expression(pattern);
	for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
		counts[at->str()]++;
	return counts;
}
