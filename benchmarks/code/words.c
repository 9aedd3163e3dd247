// The functions of benchmarks/compiled.py.
#include <davy.h>

static void words(davy_string line, void (*emit)(davy_string)) {
    const char *at = line.data, *end = at + line.size;
    while (at < end) {
        const char *start = at;
        while (at < end && *at != ' ') at++;
        if (at > start) emit((davy_string){start, (size_t)(at - start)});
        else at++;
    }
}
DAVY_ROWS(words, (string), (word, string));

// Does all the work of `words` five times over each batch.
DAVY_EXPORT("davy rows words_five_times(string) array<struct<word:string>>")
const void *words_five_times(void) {
    for (int time = 0; time < 4; time++) davy_rows_words();
    return davy_rows_words();
}
