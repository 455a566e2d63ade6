/* Many threads at once scan one table and append to another. */
#include "support.h"
#include <signal.h>

#define THREADS 24
#define APPENDS 10

static void work(void) {
    ADSHANDLE connection = connect_here(), table = open_table(connection, "log.dbf", ADS_CDX, ADS_SHARED);
    for (int nth = 1; nth <= APPENDS; nth++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, "N", nth));
        OK(AdsWriteRecord(table));
    }
    scan_big_table(connection);
    OK(AdsDisconnect(connection));
    OK(AdsThreadExit());
}

int main(void) {
    Thread threads[THREADS];
    ADSHANDLE index, connection = connect_here();
    UNSIGNED32 keys;
    write_big_table();
    OK(query(connection, "CREATE TABLE log (N INTEGER); CREATE INDEX N ON log (N)"));
    for (int nth = 0; nth < THREADS; nth++)
        threads[nth] = start_thread(work);
    for (int nth = 0; nth < THREADS; nth++)
        join_thread(threads[nth]);
    EXPECT(query(connection, "SELECT SUM(N) FROM log"), THREADS * APPENDS * (APPENDS + 1) / 2);
    OK(AdsGetIndexHandle(open_table(connection, "log.dbf", ADS_CDX, ADS_SHARED), "N", &index));
    OK(AdsGetKeyCount(index, ADS_IGNOREFILTERS, &keys));
    EXPECT(keys, THREADS * APPENDS);
#ifndef _WIN32
    /* If one of the library's threads took this signal, it would end the process. */
    sigset_t wanted;
    int taken;
    EXPECT(thread_count() > 1, 1);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    OK(pthread_sigmask(SIG_BLOCK, &wanted, NULL));
    OK(kill(getpid(), SIGUSR1));
    pause_ms(20);
    OK(sigwait(&wanted, &taken));
#endif
    return 0;
}
