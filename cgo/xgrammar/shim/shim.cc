// Compiled into the static library by scripts/build-xgrammar.sh, not by cgo.
#include "shim.h"

#include <xgrammar/xgrammar.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/logging.h"

// With XGRAMMAR_LOG_CUSTOMIZE these two replace XGrammar's logging, so errors
// come without time and source line, and nothing is written to stderr.
namespace xgrammar {
[[noreturn]] void LogFatalImpl(const std::string& file, int line, const std::string& message) {
  struct PlainError : LogFatalError {  // XGrammar catches this type itself in places.
    using LogFatalError::LogFatalError;
    const char* what() const noexcept override { return std::runtime_error::what(); }
  };
  throw PlainError(file, line, message);
}
void LogMessageImpl(const std::string&, int, int, const std::string&) {}
}  // namespace xgrammar

namespace {

constexpr int64_t kCacheBytes = 256 << 20;

std::atomic<int64_t> live_handles;

struct Counted {
  Counted() { ++live_handles; }
  ~Counted() { --live_handles; }
};

template <typename F>
char* Guard(F f) noexcept {
  try {
    f();
    return nullptr;
  } catch (const std::exception& e) {
    return strdup(e.what());
  } catch (...) {
    return strdup("unknown C++ exception");
  }
}

// One thread each: callers run grammars in parallel, and an exception on one of
// XGrammar's own threads could not be caught.
xgrammar::GrammarCompiler SharedCompiler(const xgrammar::TokenizerInfo& info) {
#if TZ_DYNAMIC
  return xgrammar::GrammarCompiler(info, 1, true, kCacheBytes, true);
#else
  return xgrammar::GrammarCompiler(info, 1, true, kCacheBytes);
#endif
}

}  // namespace

struct tz_vocab {
  xgrammar::TokenizerInfo info;
  xgrammar::GrammarCompiler compiler;
  Counted counted;
};

struct tz_grammar {
  xgrammar::CompiledGrammar compiled;
  Counted counted;
};

struct tz_matcher {
  xgrammar::GrammarMatcher matcher;
  int32_t vocab_size;
  Counted counted;

  void Fill(void* mask) {
    int64_t words = xgrammar::GetBitmaskSize(vocab_size);
    DLTensor tensor{mask, {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(), &words, nullptr, 0};
    matcher.FillNextTokenBitmask(&tensor);
  }

  // Continues a walk whose first *at tokens are accepted already, as an engine
  // would: mask, then accept. Leaves in *at how many the matcher holds.
  tz_verdict Continue(const int32_t* ids, int32_t n, int32_t* at, uint32_t* mask) {
    for (; *at < n; ++*at) {
      if (matcher.IsTerminated()) return {TZ_AFTER_STOP, *at};
      Fill(mask);
      int32_t id = ids[*at];
      bool in_mask = id >= 0 && id < vocab_size && (mask[id / 32] >> (id % 32) & 1);
      if (!matcher.AcceptToken(id)) return {in_mask ? TZ_MASK_ONLY : TZ_REJECTED, *at};
      if (!in_mask) {
        matcher.Rollback(1);
        return {TZ_ACCEPT_ONLY, *at};
      }
    }
    return {matcher.IsTerminated() ? TZ_ACCEPTED : TZ_UNTERMINATED, n};
  }
};

const char* tz_version(void) { return TZ_VERSION; }

int64_t tz_live_handles(void) { return live_handles; }

char* tz_vocab_new(const char* data, const int32_t* ends, size_t n, tz_vocab** out) {
  return Guard([&] {
    std::vector<std::string> tokens;
    tokens.reserve(n);
    for (size_t i = 0, start = 0; i < n; start = ends[i++]) {
      tokens.emplace_back(data + start, data + ends[i]);
    }
    // No stop tokens here, or XGrammar would guess some: each matcher names its own.
    xgrammar::TokenizerInfo info(tokens, xgrammar::VocabType::RAW, n, std::vector<int32_t>{});
    *out = new tz_vocab{info, SharedCompiler(info)};
  });
}

void tz_vocab_free(tz_vocab* vocab) { delete vocab; }

char* tz_compile(tz_vocab* vocab, const char* tag, size_t len, bool eager, tz_grammar** out) {
  return Guard([&] {
    auto compiler = eager ? xgrammar::GrammarCompiler(vocab->info, 1, true) : vocab->compiler;
    *out = new tz_grammar{compiler.CompileStructuralTag(std::string(tag, tag + len))};
  });
}

void tz_grammar_free(tz_grammar* grammar) { delete grammar; }

char* tz_matcher_new(const tz_grammar* grammar, const int32_t* stops, size_t n, tz_matcher** out) {
  return Guard([&] {
    xgrammar::GrammarMatcher matcher(grammar->compiled, std::vector<int>(stops, stops + n));
    *out = new tz_matcher{matcher, grammar->compiled.GetTokenizerInfo().GetVocabSize()};
  });
}

void tz_matcher_free(tz_matcher* matcher) { delete matcher; }

char* tz_mask(tz_matcher* m, uint8_t* mask) {
  return Guard([&] { m->Fill(mask); });
}

char* tz_accept(tz_matcher* m, int32_t id, bool* accepted) {
  return Guard([&] { *accepted = m->matcher.AcceptToken(id); });
}

char* tz_rollback(tz_matcher* m, int32_t n) {
  return Guard([&] { m->matcher.Rollback(n); });
}

bool tz_terminated(const tz_matcher* m) { return m->matcher.IsTerminated(); }

char* tz_probe_text(tz_matcher* m, const char* text, size_t len, tz_probe* out) {
  return Guard([&] {
    *out = {};
    if (m->matcher.IsTerminated()) return;
    while (out->fit < len && m->matcher.AcceptString(std::string(1, text[out->fit]))) ++out->fit;
    out->completed = m->matcher.IsCompleted();
    for (int byte = 0; byte < 256; ++byte) {
      out->next[byte] = m->matcher.AcceptString(std::string(1, static_cast<char>(byte)));
      if (out->next[byte]) m->matcher.Rollback(1);
    }
    m->matcher.Rollback(out->fit);
  });
}

char* tz_walk(tz_matcher* m, const int32_t* ids, const int32_t* ends, size_t n, tz_verdict* out) {
  return Guard([&] {
    std::vector<uint32_t> mask(xgrammar::GetBitmaskSize(m->vocab_size));
    const int32_t* last = ids;
    int32_t held = 0;
    for (size_t i = 0, start = 0; i < n; start = ends[i++]) {
      const int32_t* walk = ids + start;
      int32_t shared = std::mismatch(last, last + held, walk, ids + ends[i]).first - last;
      m->matcher.Rollback(held - shared);
      held = shared;
      out[i] = m->Continue(walk, ends[i] - start, &held, mask.data());
      last = walk;
    }
    m->matcher.Rollback(held);
  });
}
