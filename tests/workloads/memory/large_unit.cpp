/* For the compiler to compile: its templates take g++ -O2 through over 100,000 distinct stacks. */
#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_matches(const std::string &text, const std::string &pattern)
{
	std::map<std::string, int> counts;
	const std::regex expression(pattern);
	for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
		counts[at->str()]++;
	return counts;
}
