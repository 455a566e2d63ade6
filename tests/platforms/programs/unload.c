/* Frees the library while its threads live. As with the vendor's, handles outlast that. */
#include "loading.h"

int main(void) {
    ADSHANDLE connection = 0;
    write_big_table();
    for (int round = 0; round < 6; round++) {
        EXPECT((library = LOAD(LIBRARY)) != NULL, 1);
        if (round == 0) {
            connection = connect_here();
        } else {
            scan_big_table(connection);
            EXPECT(thread_count() > 1, 1);
        }
        OK(UNLOAD(library));
        pause_ms(20);
    }
    return 0;
}
