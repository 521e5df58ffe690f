// The interface of cgo/rust. Its lib.rs says what each type means.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct { const char *data; size_t len; } tz_bytes;
typedef struct { int32_t status; void *handle; uint8_t *data; size_t len; } tz_reply;

tz_reply tz_tokenizer_split(tz_bytes json);
tz_reply tz_tokenizer_finish(void *tokenizer, void *withheld);
tz_reply tz_tokenizer_encode(void *tokenizer, tz_bytes text, bool ordinary);

tz_reply tz_jinja_compile(tz_bytes source);
tz_reply tz_jinja_render(void *handle, tz_bytes variables, int64_t now, uint64_t fuel, size_t max_output);

void tz_rust_init(void);
void tz_rust_free(uint8_t *data, size_t len);
void tz_rust_close(void *handle);
int64_t tz_rust_live(void);
