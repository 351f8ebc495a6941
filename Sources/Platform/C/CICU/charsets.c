#include "charsets.h"

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>

const char *tocsin_icu_marked_charset(const uint8_t *bytes, int32_t count, int32_t *mark_length) {
    UErrorCode status = U_ZERO_ERROR;
    return ucnv_detectUnicodeSignature((const char *)bytes, count, mark_length, &status);
}

const char *tocsin_icu_charset_name(const char *alias) {
    UErrorCode status = U_ZERO_ERROR;
    return ucnv_getAlias(alias, 0, &status);
}

static void replace(const void *was_replaced, UConverterToUnicodeArgs *arguments, const char *bytes, int32_t count,
                    UConverterCallbackReason reason, UErrorCode *status) {
    // The later reasons are events in the converter's life, such as its closing.
    if (reason > UCNV_IRREGULAR) return;
    const UChar replacement = 0xFFFD;
    *(bool *)was_replaced = true;
    *status = U_ZERO_ERROR;
    ucnv_cbToUWriteUChars(arguments, &replacement, 1, 0, status);
}

int32_t tocsin_icu_to_utf8(const char *charset, const uint8_t *bytes, int32_t count, uint8_t *output, int32_t capacity,
                           bool *was_replaced) {
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open(charset, &status);
    ucnv_setToUCallBack(converter, replace, was_replaced, NULL, NULL, &status);
    int32_t length =
        ucnv_toAlgorithmic(UCNV_UTF8, converter, (char *)output, capacity, (const char *)bytes, count, &status);
    ucnv_close(converter);
    return U_SUCCESS(status) || status == U_BUFFER_OVERFLOW_ERROR ? length : -1;
}
