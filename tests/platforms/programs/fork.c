/* A forked child is another user of the files, and leaves its parent's work alone. The argument picks a scene. */
#include "support.h"
#include <signal.h>
#include <sys/wait.h>

#define IN_CHILD(steps) do { pid_t child = fork(); if (child == 0) { alarm(60); steps; exit(0); } wait_for(child); } while (0)

static ADSHANDLE connection;

static void wait_for(pid_t child) {
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, 0);
}

static ADSHANDLE open_log(ADSHANDLE through, int options) {
    return open_table(through, "log.dbf", ADS_CDX, options);
}

static void append(ADSHANDLE table, int count) {
    while (count--) {
        OK(AdsAppendRecord(table));
        OK(AdsSetLong(table, "N", count));
        OK(AdsWriteRecord(table));
    }
}

static void locks(void) {
    ADSHANDLE table = open_log(connection, ADS_SHARED);
    OK(AdsLockRecord(table, 1));
    EXPECT(query(connection, "SELECT * INTO #kept FROM log"), 1);
    IN_CHILD({
        EXPECT(AdsLockRecord(table, 1), AE_LOCK_FAILED);
        EXPECT(AdsLockRecord(open_log(connect_here(), ADS_SHARED), 1), AE_LOCK_FAILED);
        OK(AdsLockRecord(table, 2));
        IN_CHILD(EXPECT(AdsLockRecord(table, 2), AE_LOCK_FAILED));
        OK(AdsApplicationExit());
    });
    IN_CHILD(EXPECT(AdsLockRecord(table, 1), AE_LOCK_FAILED));
    OK(AdsLockRecord(table, 2));
    EXPECT(query(connection, "SELECT COUNT(*) FROM #kept"), 2);
}

static void idle_child(void) {
    ADSHANDLE table = open_log(connection, ADS_EXCLUSIVE);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        pause();
    }
    OK(AdsCloseTable(table));
    open_log(connection, ADS_EXCLUSIVE);
    OK(kill(child, SIGKILL));
}

static void pending(void) {
    ADSHANDLE table = open_log(connection, ADS_SHARED);
    OK(AdsSetLong(table, "N", 99));
    IN_CHILD(OK(AdsApplicationExit()));
    IN_CHILD(EXPECT(AdsWriteRecord(table), AE_INVALID_TABLE_HANDLE));
    OK(AdsCancelUpdate(table));
    EXPECT(query(connection, "SELECT SUM(N) FROM log"), 3);
}

static void both_append(void) {
    ADSHANDLE index, table = open_log(connection, ADS_SHARED);
    UNSIGNED32 keys;
    pid_t child = fork();
    append(table, 500);
    if (child == 0)
        exit(0);
    wait_for(child);
    EXPECT(query(connection, "SELECT COUNT(*) FROM log"), 1002);
    OK(AdsGetIndexHandle(table, "N", &index));
    OK(AdsGetKeyCount(index, ADS_IGNOREFILTERS, &keys));
    EXPECT(keys, 1002);
}

static void scans(void) {
    write_big_table();
    scan_big_table(connection);
    EXPECT(thread_count() > 1, 1);
    IN_CHILD({
        scan_big_table(connection);
        EXPECT(thread_count() > 1, 1);
    });
    scan_big_table(connection);
}

static volatile int stop;

static void keep_busy(void) {
    while (!stop) {
        ADSHANDLE own = connect_here(), table = open_log(own, ADS_SHARED);
        for (int nth = 0; nth < 50; nth++) {
            OK(AdsSetDecimals(2));
            if (AdsLockRecord(table, 1) == 0)
                OK(AdsUnlockRecord(table, 1));
        }
        EXPECT(query(own, "SELECT SUM(N) FROM log"), 3);
        OK(AdsDisconnect(own));
    }
}

static void busy_threads(void) {
    ADSHANDLE table = open_log(connection, ADS_SHARED);
    Thread threads[] = {start_thread(keep_busy), start_thread(keep_busy), start_thread(keep_busy)};
    for (int round = 0; round < 60; round++)
        IN_CHILD({
            OK(AdsLockRecord(table, 2));
            EXPECT(query(connect_here(), "SELECT SUM(N) FROM log"), 3);
            OK(AdsApplicationExit());
        });
    stop = 1;
    for (int nth = 0; nth < 3; nth++)
        join_thread(threads[nth]);
}

int main(int count, char **arguments) {
    connection = connect_here();
    OK(query(connection, "CREATE TABLE log (N INTEGER); CREATE INDEX N ON log (N)"));
    OK(query(connection, "INSERT INTO log VALUES (1); INSERT INTO log VALUES (2)"));
#define SCENE(name) if (strcmp(arguments[1], #name) == 0) return name(), 0;
    SCENE(locks) SCENE(idle_child) SCENE(pending) SCENE(both_append) SCENE(scans) SCENE(busy_threads)
    return 1;
}
