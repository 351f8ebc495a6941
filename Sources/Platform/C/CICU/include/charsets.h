// Swift must not see ICU's own headers, whose types clash with those of the copy of ICU in Foundation.

#include <stdbool.h>
#include <stdint.h>

/// The charset that a leading byte-order mark stands for, or null.
const char *tocsin_icu_marked_charset(const uint8_t *bytes, int32_t count, int32_t *mark_length);

/// ICU's own name for a charset, or null if it knows none by this name.
const char *tocsin_icu_charset_name(const char *alias);

/// Returns the length of the whole result, which may exceed `capacity`, or -1 if ICU cannot convert this charset.
/// U+FFFD stands for bytes that are not text.
int32_t tocsin_icu_to_utf8(const char *charset, const uint8_t *bytes, int32_t count, uint8_t *output, int32_t capacity,
                           bool *was_replaced);
