// A plain loop over XGrammar, with none of tokenzero around it.
// Usage: loop JOB_FILE ROUNDS
//
// A job file holds the tokens, the stop set, and pairs of structural tag and
// generation. The loop compiles each pair and walks it ROUNDS times, and prints
// the nanoseconds that a token took in each pair's fastest round.
#include <xgrammar/xgrammar.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>

static std::ifstream job;

static int32_t ReadInt() {
  int32_t n = 0;
  job.read(reinterpret_cast<char*>(&n), sizeof n);
  return n;
}

static std::string ReadText() {
  std::string text(ReadInt(), 0);
  job.read(text.data(), text.size());
  return text;
}

static std::vector<int> ReadInts() {
  std::vector<int> list(ReadInt());
  for (int& n : list) n = ReadInt();
  return list;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  job.open(argv[1], std::ios::binary);
  int rounds = std::atoi(argv[2]);

  std::vector<std::string> tokens(ReadInt());
  for (auto& token : tokens) token = ReadText();
  std::vector<int> stops = ReadInts();
  xgrammar::TokenizerInfo info(tokens, xgrammar::VocabType::RAW, tokens.size(), std::vector<int32_t>{});
  xgrammar::GrammarCompiler compiler(info, 1, true, 256 << 20, true);
  int64_t words = xgrammar::GetBitmaskSize(tokens.size());
  std::vector<uint32_t> mask(words);
  DLTensor tensor{mask.data(), {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(), &words, nullptr, 0};

  std::chrono::nanoseconds spent{};
  int64_t walked = 0;
  for (int pairs = ReadInt(); pairs > 0; --pairs) {
    auto compiled = compiler.CompileStructuralTag(ReadText());
    std::vector<int> ids = ReadInts();
    auto fastest = std::chrono::nanoseconds::max();
    for (int round = 0; round < rounds; ++round) {
      auto start = std::chrono::steady_clock::now();
      xgrammar::GrammarMatcher matcher(compiled, stops);
      for (int id : ids) {
        matcher.FillNextTokenBitmask(&tensor);
        if (!(mask[id / 32] >> (id % 32) & 1) || !matcher.AcceptToken(id)) return 1;
      }
      if (!matcher.IsTerminated()) return 1;
      fastest = std::min<std::chrono::nanoseconds>(fastest, std::chrono::steady_clock::now() - start);
    }
    spent += fastest;
    walked += ids.size();
  }
  std::cout << (walked ? spent.count() / walked : 0) << "\n";
}
