// A C interface to XGrammar. A function that can fail returns NULL, or a message
// that the caller frees. No exception leaves any of them.
#ifndef TOKENZERO_XGRAMMAR_SHIM_H
#define TOKENZERO_XGRAMMAR_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tz_vocab tz_vocab;
typedef struct tz_grammar tz_grammar;
typedef struct tz_matcher tz_matcher;

enum { TZ_ACCEPTED, TZ_REJECTED, TZ_MASK_ONLY, TZ_ACCEPT_ONLY, TZ_UNTERMINATED, TZ_AFTER_STOP };

typedef struct {
  int32_t outcome;
  int32_t index;
} tz_verdict;

typedef struct {
  size_t fit;      // how many bytes of the text the grammar took
  bool completed;  // whether the grammar may end after them
  bool next[256];  // the bytes that may follow them
} tz_probe;

const char* tz_version(void);
int64_t tz_live_handles(void);

// Token i is data[ends[i-1]:ends[i]]. An empty token is never allowed.
char* tz_vocab_new(const char* data, const int32_t* ends, size_t n, tz_vocab** out);
void tz_vocab_free(tz_vocab* vocab);

char* tz_compile(tz_vocab* vocab, const char* tag, size_t len, bool eager, tz_grammar** out);
void tz_grammar_free(tz_grammar* grammar);

char* tz_matcher_new(const tz_grammar* grammar, const int32_t* stops, size_t n, tz_matcher** out);
void tz_matcher_free(tz_matcher* matcher);

char* tz_mask(tz_matcher* matcher, uint8_t* mask);
char* tz_accept(tz_matcher* matcher, int32_t id, bool* accepted);
char* tz_rollback(tz_matcher* matcher, int32_t n);
bool tz_terminated(const tz_matcher* matcher);
char* tz_probe_text(tz_matcher* matcher, const char* text, size_t len, tz_probe* out);

// Walk i is ids[ends[i-1]:ends[i]]. Each starts from the matcher's present
// state, and the matcher is left in that state.
char* tz_walk(tz_matcher* matcher, const int32_t* ids, const int32_t* ends, size_t n, tz_verdict* out);

#ifdef __cplusplus
}
#endif

#endif
