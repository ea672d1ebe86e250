// With -g, this instantiates enough of the standard library for over 100,000 lines of IR.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

std::vector<std::string> frequent_words(const std::string &text, int least) {
  const std::regex word("\\w+");
  std::map<std::string, int> counts;
  for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
    ++counts[at->str()];
  std::vector<std::string> words;
  for (const auto &entry : counts)
    if (entry.second >= least)
      words.push_back(entry.first);
  std::sort(words.begin(), words.end());
  return words;
}
