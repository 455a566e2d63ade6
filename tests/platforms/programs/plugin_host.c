#include "loading.h"

int main(void) {
    EXPECT(LOAD("./plugin.library") != NULL, 1);
    /* Gives the library's threads time to start, so that the exit ends them. */
    pause_ms(100);
    EXPECT(thread_count() > 1, 1);
    return 0;
}
